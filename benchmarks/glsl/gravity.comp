#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) buffer Forces { vec4 forces[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    vec3 here = bodies[i].xyz, total = vec3(0);
    for (int j = 0; j < 2048; j++) {
        vec4 other = bodies[j];
        vec3 offset = other.xyz - here;
        float inverse = inversesqrt(dot(offset, offset) + 0.01);
        total += offset * (other.w * inverse * inverse * inverse);
    }
    forces[i] = vec4(total, 0);
}
