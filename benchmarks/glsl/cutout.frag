#version 330 core
uniform sampler2D leaf_map;
in vec4 v_color;
in vec2 v_uv;
out vec4 target;

void main() {
    vec4 leaf = texture(leaf_map, v_uv);
    if (leaf.a < 0.5) discard;
    target = vec4(leaf.rgb * v_color.g, 1);
}
