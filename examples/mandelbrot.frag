// The Mandelbrot set, whose loop ends at another time in every lane:
//
//     wavec run examples/mandelbrot.frag --image mandelbrot.png --spec ITERATIONS=100
#version 450

layout(constant_id = 0) const int ITERATIONS = 48;
layout(location = 0) out vec4 color;

void main() {
    vec2 c = gl_FragCoord.xy / 256.0 * 2.6 - vec2(2.05, 1.3);
    vec2 z = vec2(0.0);
    int steps = 0;
    while (steps < ITERATIONS && dot(z, z) < 16.0) {
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        steps++;
    }
    vec3 shade = 0.5 + 0.5 * cos(3.0 + 0.2 * float(steps) + vec3(0.0, 0.6, 1.0));
    color = vec4(steps == ITERATIONS ? vec3(0.0) : shade, 1.0);
}
