#version 330 core
in vec3 position;

void main() {
    gl_Position = vec4(position.xy, 0, 1);
}
