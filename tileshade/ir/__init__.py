"""The typed intermediate representation and its passes. `nodes` states the contract."""
