layout(local_size_x = 64) in;
taskPayloadSharedEXT float payload[64];

void main() {
    payload[gl_LocalInvocationIndex] = work(data[gl_WorkGroupID.x]);
    EmitMeshTasksEXT(uint(data[0]), 1, 1);
}
