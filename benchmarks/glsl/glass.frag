#version 330 core
in vec4 v_color;
in vec2 v_uv;
out vec4 target;

void main() {
    target = vec4(v_color.rgb * (0.5 + 0.5 * v_uv.x), v_color.a);
}
