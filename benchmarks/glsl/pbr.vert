#version 330 core
uniform mat4 world_to_clip;
uniform mat4 object_to_world;
uniform mat3 normal_to_world;
in vec3 position;
in vec3 normal;
in vec4 tangent;
in vec2 uv;
out vec3 v_world;
out vec3 v_normal;
out vec4 v_tangent;
out vec2 v_uv;

void main() {
    v_world = (object_to_world * vec4(position, 1)).xyz;
    gl_Position = world_to_clip * vec4(v_world, 1);
    v_normal = normalize(normal_to_world * normal);
    v_tangent = vec4(normalize(mat3(object_to_world) * tangent.xyz), tangent.w);
    v_uv = uv;
}
