// y = a * x + y, with its input from the command line:
//
//     wavec run examples/saxpy.comp --buffer push=0.5 --buffer x=2,4,6 --buffer y=10,20,30
#version 450

layout(local_size_x = 8) in;
layout(push_constant) uniform Parameters { float a; };
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    y[i] += a * x[i];
}
