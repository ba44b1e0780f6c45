#version 330 core
uniform vec3 camera_position;
out vec4 target;

float lattice(ivec2 cell) {
    uint state = uint(cell.x) * 374761393u + uint(cell.y) * 668265263u;
    return float((state ^ state >> 13) * 1274126177u >> 8) / 16777216;
}

void main() {
    vec2 at = gl_FragCoord.xy / 300 + camera_position.xy + 8;
    float weight = 0.5, density = 0;
    for (int i = 0; i < 6; i++) {
        ivec2 cell = ivec2(floor(at));
        vec2 t = smoothstep(0, 1, at - floor(at));
        float upper = mix(lattice(cell), lattice(cell + ivec2(1, 0)), t.x);
        float lower = mix(lattice(cell + ivec2(0, 1)), lattice(cell + ivec2(1, 1)), t.x);
        density += weight * mix(upper, lower, t.y);
        at *= 2.03;
        weight /= 2;
    }
    target = vec4(mix(vec3(0.05, 0.2, 0.6), vec3(1), smoothstep(0.4, 0.8, density)), 1);
}
