#version 330 core
uniform vec3 albedo;
uniform vec3 to_light;
in vec3 v_normal;
out vec4 target;

void main() {
    target = vec4(albedo * (0.1 + 0.9 * clamp(dot(normalize(v_normal), to_light), 0, 1)), 1);
}
