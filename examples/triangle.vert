// A triangle with a red, a green and a blue corner:
//
//     wavec run examples/triangle.vert examples/triangle.frag --image triangle.png
#version 450

const vec2 corners[3] = vec2[](vec2(0.0, -0.8), vec2(0.8, 0.8), vec2(-0.8, 0.8));

layout(location = 0) out vec3 tint;

void main() {
    gl_Position = vec4(corners[gl_VertexIndex], 0.0, 1.0);
    tint = vec3(equal(ivec3(gl_VertexIndex), ivec3(0, 1, 2)));
}
