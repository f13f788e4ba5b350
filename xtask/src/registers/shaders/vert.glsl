layout(location = 0) in vec4 position;

void main() {
    vec4 value = vec4(position.xyz, work(position.w));
#ifdef INSTANCE
    value.x += gl_InstanceIndex;
#endif
    write_outputs(value);
}
