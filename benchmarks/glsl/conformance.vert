#version 330 core
layout(location = 0) in vec4 clip;
layout(location = 1) in vec4 color;
layout(location = 2) in vec2 uv;
out vec4 v_color;
flat out vec4 v_flat_color;
out vec4 v_screen_color;
out vec2 v_uv;

void main() {
    gl_Position = clip * vec4(1, -1, 1, 1);  // upside down, so that row 0 is the top
    v_color = v_flat_color = color;
    v_screen_color = color * clip.w;  // in place of `noperspective`, which llvmpipe loses on some clipped triangles
    v_uv = uv;
}
