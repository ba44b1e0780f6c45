"""The ordered path: fragments are gathered, shaded, sorted, and then tested and blended one by one."""
