#version 330 core
uniform sampler2D base_map;
uniform sampler2D normal_map;
uniform sampler2D surface_map;
uniform vec3 light_positions[4];
uniform vec3 light_colors[4];
uniform vec3 camera_position;
in vec3 v_world;
in vec3 v_normal;
in vec4 v_tangent;
in vec2 v_uv;
out vec4 target;

const float PI = 3.14159265;

void main() {
    vec3 albedo = texture(base_map, v_uv).rgb;
    vec3 surface = texture(surface_map, v_uv).rgb;
    float occlusion = surface.r, roughness = surface.g, metallic = surface.b;
    vec3 bump = texture(normal_map, v_uv).xyz * 2 - 1;
    vec3 n = normalize(bump.x * v_tangent.xyz + bump.y * cross(v_normal, v_tangent.xyz) * v_tangent.w + bump.z * v_normal);
    vec3 view = normalize(camera_position - v_world);
    float n_dot_v = abs(dot(n, view)) + 1e-5;
    vec3 f0 = mix(vec3(0.04), albedo, metallic);
    float a = roughness * roughness, a2 = a * a;
    vec3 color = albedo * (0.03 * occlusion);
    for (int i = 0; i < 4; i++) {
        vec3 offset = light_positions[i] - v_world;
        float falloff = 1 / dot(offset, offset);
        vec3 light = offset * sqrt(falloff);
        vec3 halfway = normalize(view + light);
        float n_dot_l = clamp(dot(n, light), 0, 1), n_dot_h = clamp(dot(n, halfway), 0, 1);
        float spread = n_dot_h * n_dot_h * (a2 - 1) + 1;
        float d = a2 / (PI * spread * spread);
        float seen = sqrt(n_dot_v * n_dot_v * (1 - a2) + a2), lit = sqrt(n_dot_l * n_dot_l * (1 - a2) + a2);
        float visibility = 0.5 / (n_dot_l * seen + n_dot_v * lit);
        float grazing = 1 - clamp(dot(view, halfway), 0, 1), grazing2 = grazing * grazing;
        vec3 fresnel = f0 + (1 - f0) * (grazing2 * grazing2 * grazing);
        vec3 brdf = albedo * ((1 - metallic) / PI) * (1 - fresnel) + fresnel * (d * visibility);
        color += brdf * light_colors[i] * (falloff * n_dot_l);
    }
    target = vec4(color, 1);
}
