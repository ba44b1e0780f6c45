#version 330 core
uniform mat4 world_to_clip;
uniform mat4 object_to_world;
in vec3 position;
in vec4 color;
in vec2 uv;
out vec4 v_color;
out vec2 v_uv;

void main() {
    gl_Position = world_to_clip * (object_to_world * vec4(position, 1));
    v_color = color;
    v_uv = uv;
}
