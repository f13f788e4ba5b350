// A field of spheres, ray-marched with soft shadows. docs/guide.md makes it faster.
//
//     wavec run examples/spheres.frag --image spheres.png
#version 450

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

const vec3 SUN = normalize(vec3(-0.6, 0.5, -0.4));
const float FAR = 30.0;
const float TOP = 0.8;    // Nothing reaches higher.

// The distance to the floor, or to the nearest sphere.
float scene(vec3 p) {
    vec2 cell = floor(p.xz / 2.0);
    float radius = 0.3 + 0.1 * sin(cell.x * 1.7 + cell.y * 2.3);
    vec3 centre = vec3(cell.x * 2.0 + 1.0, radius, cell.y * 2.0 + 1.0);
    return min(p.y, length(p - centre) - radius);
}

float march(vec3 origin, vec3 ray) {
    float t = 0.0;
    for (int i = 0; i < 96 && t < FAR; i++) {
        float gap = scene(origin + t * ray);
        if (gap < 0.001 * t) return t;
        t += 0.8 * gap;
    }
    return FAR;
}

vec3 normal(vec3 p) {
    vec2 e = vec2(0.001, 0.0);
    return normalize(vec3(scene(p + e.xyy), scene(p + e.yxy), scene(p + e.yyx)) - scene(p));
}

float shadow(vec3 p) {
    float light = 1.0;
    for (float t = 0.05; t < 8.0; t += 0.05) {
        vec3 at = p + t * SUN;
        light = min(light, 8.0 * scene(at) / t);
    }
    return max(light, 0.0);
}

void main() {
    vec3 eye = vec3(0.0, 1.6, 0.0);
    vec3 ray = normalize(vec3(uv.x - 0.5, 0.25 - uv.y, 1.0));
    vec3 sky = vec3(0.6, 0.75, 0.9) - 0.5 * ray.y;
    float t = march(eye, ray);
    vec3 p = eye + t * ray;
    float sun = max(dot(normal(p), SUN), 0.0) * shadow(p);
    vec3 lit = vec3(0.9, 0.6, 0.4) * (0.2 + sun);
    color = vec4(t < FAR ? mix(lit, sky, t / FAR) : sky, 1.0);
}
