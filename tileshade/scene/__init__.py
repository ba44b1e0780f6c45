"""Plain, picklable data: meshes, textures, shaders, materials, cameras and lights."""
