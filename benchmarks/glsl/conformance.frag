#version 330 core
uniform sampler2D image;
uniform bool discards;
in vec4 v_color;
flat in vec4 v_flat_color;
in vec4 v_screen_color;
in vec2 v_uv;
layout(location = 0) out vec4 textured;
layout(location = 1) out vec4 by_face;
layout(location = 2) out uvec4 ids;
layout(location = 3) out vec4 screen;
layout(location = 4) out vec4 reversed;
layout(location = 5) out vec4 wide;
layout(location = 6) out vec4 depth;
layout(location = 7) out vec4 pixel;

void main() {
    textured = v_color * texture(image, v_uv);
    if (discards && v_color.r + v_color.g - 0.9 < 0) discard;
    by_face = gl_FrontFacing ? v_color : v_flat_color;
    ids = uvec4(gl_PrimitiveID + 1, 4000000000u, gl_FragCoord.xy);
    screen = v_screen_color * gl_FragCoord.w;
    reversed = v_color.abgr;
    wide = v_color * 3 - 1;
    depth = vec4(gl_FragCoord.z, 0, 1, 0.5);
    pixel = vec4(fract(gl_FragCoord.xy / 64), 0.25, 0.75);
#ifdef WITH_DEPTH
    gl_FragDepth = v_color.b * 0.5 + 0.25;
#endif
}
