#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Bins { uint bins[]; };

void main() {
    uint state = gl_GlobalInvocationID.x;
    for (int k = 0; k < 4; k++) state = (state ^ state >> 15) * 0x2C1B3C6Du + 1;
    atomicAdd(bins[state >> 16], 1);
}
