#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float xs[]; };
layout(binding = 1) buffer Y { float ys[]; };
layout(push_constant) uniform Arguments { float a; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    ys[i] += a * xs[i];
}
