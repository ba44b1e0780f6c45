#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer Left { float left[]; };
layout(binding = 1) readonly buffer Right { float right[]; };
layout(binding = 2) buffer Product { float product[]; };
shared float rows[64], columns[64];
const int SIDE = 256;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID), local = ivec2(gl_LocalInvocationID);
    float total = 0;
    for (int start = 0; start < SIDE; start += 8) {
        rows[local.y * 8 + local.x] = left[at.y * SIDE + start + local.x];
        columns[local.y * 8 + local.x] = right[(start + local.y) * SIDE + at.x];
        barrier();
        for (int k = 0; k < 8; k++) total += rows[local.y * 8 + k] * columns[k * 8 + local.x];
        barrier();
    }
    product[at.y * SIDE + at.x] = total;
}
