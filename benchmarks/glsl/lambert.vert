#version 330 core
uniform mat4 world_to_clip;
uniform mat4 object_to_world;
uniform mat3 normal_to_world;
in vec3 position;
in vec3 normal;
out vec3 v_normal;

void main() {
    gl_Position = world_to_clip * (object_to_world * vec4(position, 1));
    v_normal = normalize(normal_to_world * normal);
}
