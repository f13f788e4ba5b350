//! What a script cannot show of discarded lanes, since it has no device addresses.

use wavec_driver::Draw;
use wavec_isa::descriptor::ImageType;

use crate::bench::{COVER, info, on_every_generation};

/// The work before the discard invites moving it up, above the derivative.
#[test]
fn a_discarded_lane_does_not_load_through_its_null_pointer() {
    let vertex = format!("void main() {{ {COVER} }}");
    for [before, after] in [["w = dFdx(w);", ""], ["", "w = dFdx(w);"]] {
        on_every_generation(|bench| {
            let address = bench.buffer(&[5.0]).address;
            let fragment = format!(
                "#extension GL_EXT_buffer_reference : require
                #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
                layout(buffer_reference) readonly buffer Pointer {{ float value; }};
                layout(location = 0) out float result;
                void main() {{
                    uint64_t address = uint64_t(gl_FragCoord.x) * {address}ul;
                    float w = gl_FragCoord.y;
                    for (int i = 0; i < 20; i++) w = sin(w) * w + 1.0;
                    {before}
                    if (address == 0ul) discard;
                    float loaded = Pointer(address).value;
                    {after}
                    result = w + loaded;
                }}"
            );
            let target = bench.image(info(ImageType::D2, 2, 2), |_, _| -77.0);
            bench.draw([&vertex, &fragment], &target, &Draw::new(3), |_| {});
            assert_eq!(bench.read(&target), [-77.0, 5.0, -77.0, 5.0]);
        });
    }
}
