#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Counts { int counts[]; };
layout(push_constant) uniform Arguments { int limit; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    vec2 c = vec2(i % 1024, i / 1024) / 400 - vec2(2, 1.28), z = vec2(0);
    int count = 0;
    while (count < limit && dot(z, z) < 4) {
        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        count += 1;
    }
    counts[i] = count;
}
