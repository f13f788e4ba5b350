//! A workbench for tests on the driver.

use std::cell::RefCell;
use std::collections::HashMap;

use wavec::source::{Language, SourceOptions, to_spirv};
use wavec::{DescriptorType, Gpu, PipelineState, Stage, StageInput};
use wavec_driver::{
    Bindings, Buffer, Descriptor, Draw, Driver, FixedFunction, Framebuffer, Image, ImageInfo,
    Pipeline, Plane,
};
use wavec_isa::Op;
use wavec_isa::descriptor::ImageType;
use wavec_isa::format::VulkanFormat;
use wavec_script::Options;

const NOP: u32 = 0xbf80_0000;

/// The corners of one triangle that covers the framebuffer.
pub const COVER: &str =
    "gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);";

pub fn bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

pub fn format(name: &str) -> VulkanFormat {
    VulkanFormat::from_name(name).unwrap()
}

/// An image of one float channel.
pub fn info(kind: ImageType, width: u32, height: u32) -> ImageInfo {
    ImageInfo::new(format("R32_SFLOAT"), kind, [width, height, 1])
}

/// Each text goes through glslang once, however many GPUs it runs on.
pub fn translate(stage: Stage, text: &str) -> Vec<u32> {
    thread_local!(static MODULES: RefCell<HashMap<String, Vec<u32>>> = RefCell::default());
    let options = SourceOptions::new(Language::Glsl, stage, "test");
    let translate = || to_spirv(&format!("#version 460\n{text}"), &options).unwrap();
    MODULES.with_borrow_mut(|modules| modules.entry(text.into()).or_insert_with(translate).clone())
}

pub struct Bench {
    pub driver: Driver,
    pub bindings: Bindings,
    pub fixed: FixedFunction,
    /// An instruction of one word that becomes `s_nop` in the last shader, of wave64, of each pipeline.
    pub dropped: Option<Op>,
}

pub fn options(gpu: Gpu, wave_size: u32) -> Options {
    let mut options = Options::new(gpu);
    (options.wave_size, options.verify) = (Some(wave_size), true);
    options
}

/// Runs `test` on one GPU of each generation from `first` on, in each of its wave sizes.
pub fn on_gpus_from(first: Gpu, test: impl Fn(&mut Bench)) {
    use Gpu::*;
    let gpus = [Gfx600, Gfx700, Gfx803, Gfx900, Gfx1010, Gfx1030, Gfx1100, Gfx1200];
    for gpu in gpus.into_iter().filter(|gpu| gpu.generation() >= first.generation()) {
        for size in gpu.wave_sizes() {
            println!("{gpu}, wave{}", size.lanes());
            test(&mut Bench::new(&options(gpu, size.lanes())));
        }
    }
}

pub fn on_every_generation(test: impl Fn(&mut Bench)) {
    on_gpus_from(Gpu::Gfx600, test);
}

impl Bench {
    pub fn new(options: &Options) -> Self {
        Self {
            driver: Driver::new(options),
            bindings: Bindings::default(),
            fixed: FixedFunction::default(),
            dropped: None,
        }
    }

    pub fn buffer(&mut self, values: &[f32]) -> Buffer {
        self.driver.create_buffer(&bytes(values))
    }

    /// Binds one descriptor in set 0.
    pub fn bind(&mut self, binding: u32, ty: DescriptorType, descriptor: Descriptor) {
        self.bindings.bind(0, binding, ty, vec![descriptor]);
    }

    /// `texel` gets the level, and the texel's place among all layers of that level.
    pub fn image(&mut self, info: ImageInfo, texel: impl Fn(u32, u32) -> f32) -> Image {
        let image = self.driver.create_image(info).unwrap();
        for level in 0..info.levels {
            let count = image.level_bytes(Plane::Main, level) as u32 / 4;
            let texels: Vec<f32> = (0..count).map(|index| texel(level, index)).collect();
            self.driver.write_image(&image, Plane::Main, level, &bytes(&texels)).unwrap();
        }
        image
    }

    pub fn read(&mut self, image: &Image) -> Vec<f32> {
        floats(&self.driver.read_image(image, Plane::Main, 0).unwrap())
    }

    pub fn compile(&mut self, sources: &[(Stage, &str)], mut state: PipelineState) -> Pipeline {
        let modules: Vec<Vec<u32>> =
            sources.iter().map(|&(stage, text)| translate(stage, text)).collect();
        let stages: Vec<StageInput> = modules.iter().map(|words| StageInput::new(words)).collect();
        state.descriptor_sets = Some(self.bindings.set_layouts().unwrap());
        let pipeline = self.driver.create_pipeline(&stages, &state).unwrap();
        let Some(dropped) = self.dropped else { return pipeline };
        let mut compiled = pipeline.compiled;
        let shader = compiled.shaders.last_mut().unwrap();
        let (target, mut at) =
            (wavec_isa::Target::new(compiled.gpu, wavec_isa::WaveSize::Wave64), 0);
        while let Ok((inst, words)) = wavec_isa::decode(target, &shader.code[at..]) {
            if inst.op == dropped {
                shader.code[at] = NOP;
            }
            at += words;
        }
        self.driver.load_pipeline(compiled)
    }

    /// Runs one workgroup, whose binding 0 has room for `count` floats, and returns them.
    pub fn compute(&mut self, text: &str, count: usize, state: PipelineState) -> Vec<f32> {
        let results = self.buffer(&vec![-77.0; count]);
        self.bind(0, DescriptorType::StorageBuffer, Descriptor::Buffer(results));
        let pipeline = self.compile(&[(Stage::Compute, text)], state);
        self.driver.dispatch(&pipeline, &self.bindings, [1; 3]).unwrap();
        floats(self.driver.read_buffer(results).unwrap())
    }

    pub fn draw(
        &mut self,
        shaders: [&str; 2],
        target: &Image,
        draw: &Draw,
        adjust: impl Fn(&mut PipelineState),
    ) {
        self.try_draw(shaders, target, draw, adjust).unwrap();
    }

    pub fn try_draw(
        &mut self,
        shaders: [&str; 2],
        target: &Image,
        draw: &Draw,
        adjust: impl Fn(&mut PipelineState),
    ) -> Result<(), String> {
        let mut framebuffer = Framebuffer::new([target.info.size[0], target.info.size[1]]);
        framebuffer.colors.push(Some(target.view()));
        let mut state = framebuffer.pipeline_state(&self.fixed);
        adjust(&mut state);
        let pipeline =
            self.compile(&[(Stage::Vertex, shaders[0]), (Stage::Fragment, shaders[1])], state);
        self.driver
            .draw(&pipeline, &self.bindings, &framebuffer, &self.fixed, draw)
            .map_err(|error| error.message)
    }

    /// Checks each expression's value in a fragment shader, where `x` and `y` grow by one for each
    /// pixel from zero, and `zero` is zero without the compiler's knowing.
    #[track_caller]
    pub fn evaluate(&mut self, declarations: &str, cases: &[(&str, f32)]) {
        self.try_evaluate(declarations, cases).unwrap();
    }

    pub fn try_evaluate(
        &mut self,
        declarations: &str,
        cases: &[(&str, f32)],
    ) -> Result<(), String> {
        let size = cases.len() as u32;
        let target = self.image(info(ImageType::D2, size, 1), |_, _| -77.0);
        let case = |(index, (expression, _)): (usize, &(&str, f32))| {
            format!(
                "x = gl_FragCoord.x - {index}.5; value = float({expression});
                if (x == 0) result = value;\n"
            )
        };
        let body: String = cases.iter().enumerate().map(case).collect();
        let fragment = format!(
            "{declarations}\nlayout(location = 0) out float result;
            void main() {{ float x, y = gl_FragCoord.y - 0.5, value; int zero = int(y); {body} }}"
        );
        let vertex = format!("void main() {{ {COVER} }}");
        self.try_draw([&vertex, &fragment], &target, &Draw::new(3), |_| {})?;
        for ((expression, expected), actual) in cases.iter().zip(self.read(&target)) {
            if actual.is_nan() || (expected - actual).abs() > 0.02 {
                return Err(format!("{expression}: expected {expected}, got {actual}"));
            }
        }
        Ok(())
    }
}
