// Metallic-roughness shading with normal mapping, for a list of point lights. A baked map holds
// the light that reaches each texel from each direction, as spherical harmonics.
//
//     wavec report examples/pbr.frag --gpu steamdeck -o report.html
#version 450

const float PI = 3.14159265;

struct Light {
    vec4 position_and_range;
    vec4 color;
};

layout(binding = 0) uniform Scene {
    vec3 eye;
    int light_count;
    vec3 ambient;
    float exposure;
    Light lights[64];
};
layout(binding = 1) uniform sampler2D albedo_map;
layout(binding = 2) uniform sampler2D normal_map;
layout(binding = 3) uniform sampler2D material_map;
layout(binding = 4) uniform sampler2DArray transfer_map;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec2 uv;
layout(location = 0) out vec4 color;

vec3 transfer[9] = vec3[](vec3(0), vec3(0), vec3(0), vec3(0), vec3(0), vec3(0), vec3(0), vec3(0), vec3(0));

// How much light from direction d reaches the surface.
vec3 visibility(vec3 d) {
    vec3 linear = transfer[1] * d.y + transfer[2] * d.z + transfer[3] * d.x;
    vec3 mixed = transfer[4] * (d.x * d.y) + transfer[5] * (d.y * d.z) + transfer[7] * (d.x * d.z);
    vec3 squared = transfer[6] * (3.0 * d.z * d.z - 1.0) + transfer[8] * (d.x * d.x - d.y * d.y);
    return clamp(transfer[0] + linear + mixed + squared, 0.0, 1.0);
}

// The GGX distribution, times the height-correlated Smith term.
float microfacets(float n_h, float n_v, float n_l, float alpha) {
    float a2 = alpha * alpha;
    float slope = n_h * n_h * (a2 - 1.0) + 1.0;
    float masking = n_l * sqrt(mix(n_v * n_v, 1.0, a2)) + n_v * sqrt(mix(n_l * n_l, 1.0, a2));
    return 0.5 * a2 / (PI * slope * slope * masking);
}

void main() {
    vec3 albedo = texture(albedo_map, uv).rgb;
    vec2 material = texture(material_map, uv).gb;
    vec3 bump = texture(normal_map, uv).xyz * 2.0 - 1.0;
    // Four coefficients give softer shadows than nine.
    for (int i = 0; i < 9; i++) transfer[i] = texture(transfer_map, vec3(uv, i)).rgb;

    vec3 bitangent = cross(normal, tangent.xyz) * tangent.w;
    vec3 n = normalize(mat3(tangent.xyz, bitangent, normal) * bump);
    vec3 v = normalize(eye - position);
    float n_v = max(dot(n, v), 1e-4);
    float alpha = material.x * material.x;
    vec3 f0 = mix(vec3(0.04), albedo, material.y);
    vec3 diffuse = albedo * (1.0 - material.y) / PI;

    vec3 radiance = ambient * diffuse;
    for (int i = 0; i < light_count; i++) {
        vec3 to_light = lights[i].position_and_range.xyz - position;
        float falloff = 1.0 - length(to_light) / lights[i].position_and_range.w;
        vec3 l = normalize(to_light);
        float n_l = dot(n, l);
        if (falloff > 0.0 && n_l > 0.0) {
            vec3 h = normalize(l + v);
            vec3 fresnel = mix(f0, vec3(1.0), pow(1.0 - max(dot(h, v), 0.0), 5.0));
            vec3 reflected = mix(diffuse, vec3(microfacets(dot(n, h), n_v, n_l, alpha)), fresnel);
            radiance += reflected * visibility(l) * lights[i].color.rgb * (falloff * falloff * n_l);
        }
    }
    color = vec4(1.0 - exp(-exposure * radiance), 1.0);
}
