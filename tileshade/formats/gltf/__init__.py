"""glTF 2.0 and GLB, as the Khronos specification defines them."""
