//! Which SPIR-V capabilities and extensions each GPU has. One that no row names is not supported.

use spirv::Capability::{self, *};
use wavec_isa::{Feature, Gpu};

/// SPIR-V capabilities and extensions that a GPU has together, or lacks together.
#[derive(Debug)]
pub struct SpirvFeature {
    name: &'static str,
    gpus: Gpus,
    capabilities: &'static [Capability],
    extensions: &'static [&'static str],
}

#[derive(Debug)]
enum Gpus {
    All,
    With(Feature),
    /// The compiler does not implement it.
    None,
}

macro_rules! features {
    ($($name:literal $gpus:ident $(($feature:ident))?: [$($capability:ident)*] [$($extension:ident)*];)*) => {
        &[$(SpirvFeature {
            name: $name,
            gpus: Gpus::$gpus $((Feature::$feature))?,
            capabilities: &[$($capability),*],
            extensions: &[$(stringify!($extension)),*],
        }),*]
    };
}

impl SpirvFeature {
    /// Every feature that the compiler knows, those that no GPU has included.
    pub const ALL: &[SpirvFeature] = features! {
        "shaders" All: [Matrix Shader ClipDistance CullDistance DerivativeControl UniformDecoration]
            [SPV_KHR_storage_buffer_storage_class SPV_KHR_no_integer_wrap_decoration];
        "tessellation and geometry shaders" All:
            [Tessellation TessellationPointSize Geometry GeometryPointSize GeometryStreams
            TransformFeedback] [];
        "layers, viewports and views" All:
            [MultiViewport ShaderLayer ShaderViewportIndex ShaderViewportIndexLayerEXT MultiView
            DeviceGroup]
            [SPV_EXT_shader_viewport_index_layer SPV_KHR_multiview SPV_KHR_device_group];
        "draw parameters" All: [DrawParameters] [SPV_KHR_shader_draw_parameters];
        "numbers of 8 to 64 bits" All:
            [Int8 Int16 Int64 Float16 Float64 StorageBuffer8BitAccess
            UniformAndStorageBuffer8BitAccess StoragePushConstant8 StorageBuffer16BitAccess
            UniformAndStorageBuffer16BitAccess StoragePushConstant16 StorageInputOutput16]
            [SPV_KHR_8bit_storage SPV_KHR_16bit_storage SPV_AMD_gpu_shader_half_float
            SPV_AMD_gpu_shader_int16];
        "bfloat16 and 8-bit floats" All: [BFloat16TypeKHR BFloat16DotProductKHR Float8EXT]
            [SPV_KHR_bfloat16 SPV_EXT_float8];
        "float controls" All:
            [DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve RoundingModeRTE
            RoundingModeRTZ FloatControls2 FMAKHR]
            [SPV_KHR_float_controls SPV_KHR_float_controls2 SPV_KHR_fma];
        "dot products and medians" All:
            [DotProduct DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked]
            [SPV_KHR_integer_dot_product SPV_AMD_shader_trinary_minmax];
        "replicated composites" All: [ReplicatedCompositesEXT] [SPV_EXT_replicated_composites];
        "images" All:
            [Sampled1D Image1D SampledBuffer ImageBuffer SampledRect ImageRect SampledCubeArray
            ImageCubeArray StorageImageMultisample ImageMSArray InputAttachment ImageQuery
            ImageGatherExtended MinLod SparseResidency StorageImageExtendedFormats
            StorageImageReadWithoutFormat StorageImageWriteWithoutFormat Int64ImageEXT
            Float16ImageAMD ImageGatherBiasLodAMD ImageReadWriteLodAMD]
            [SPV_EXT_shader_image_int64 SPV_AMD_gpu_shader_half_float_fetch
            SPV_AMD_texture_gather_bias_lod SPV_AMD_shader_image_load_store_lod];
        "indexed descriptors" All:
            [RuntimeDescriptorArray ShaderNonUniform UniformBufferArrayDynamicIndexing
            SampledImageArrayDynamicIndexing StorageBufferArrayDynamicIndexing
            StorageImageArrayDynamicIndexing InputAttachmentArrayDynamicIndexing
            UniformTexelBufferArrayDynamicIndexing StorageTexelBufferArrayDynamicIndexing
            UniformBufferArrayNonUniformIndexing SampledImageArrayNonUniformIndexing
            StorageBufferArrayNonUniformIndexing StorageImageArrayNonUniformIndexing
            InputAttachmentArrayNonUniformIndexing UniformTexelBufferArrayNonUniformIndexing
            StorageTexelBufferArrayNonUniformIndexing]
            [SPV_EXT_descriptor_indexing];
        "pointers" All: [VariablePointers VariablePointersStorageBuffer PhysicalStorageBufferAddresses]
            [SPV_KHR_variable_pointers SPV_KHR_physical_storage_buffer
            SPV_EXT_physical_storage_buffer];
        "untyped pointers" All: [UntypedPointersKHR] [SPV_KHR_untyped_pointers];
        "descriptor heaps" All: [DescriptorHeapEXT] [SPV_EXT_descriptor_heap];
        "memory models and layouts" All:
            [VulkanMemoryModel VulkanMemoryModelDeviceScope WorkgroupMemoryExplicitLayoutKHR
            WorkgroupMemoryExplicitLayout8BitAccessKHR WorkgroupMemoryExplicitLayout16BitAccessKHR]
            [SPV_KHR_vulkan_memory_model SPV_KHR_workgroup_memory_explicit_layout];
        "atomics" All:
            [Int64Atomics AtomicStorage AtomicStorageOps AtomicFloat16AddEXT AtomicFloat32AddEXT
            AtomicFloat64AddEXT AtomicFloat16MinMaxEXT AtomicFloat32MinMaxEXT
            AtomicFloat64MinMaxEXT]
            [SPV_KHR_shader_atomic_counter_ops SPV_EXT_shader_atomic_float_add
            SPV_EXT_shader_atomic_float16_add SPV_EXT_shader_atomic_float_min_max];
        "subgroup operations" All:
            [GroupNonUniform GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot
            GroupNonUniformShuffle GroupNonUniformShuffleRelative GroupNonUniformClustered
            GroupNonUniformQuad GroupNonUniformRotateKHR QuadControlKHR SubgroupBallotKHR
            SubgroupVoteKHR]
            [SPV_KHR_subgroup_rotate SPV_KHR_quad_control SPV_KHR_shader_ballot
            SPV_KHR_subgroup_vote SPV_KHR_maximal_reconvergence
            SPV_KHR_subgroup_uniform_control_flow];
        "derivatives in compute shaders" All:
            [ComputeDerivativeGroupQuadsKHR ComputeDerivativeGroupLinearKHR]
            [SPV_KHR_compute_shader_derivatives SPV_NV_compute_shader_derivatives];
        "fragment operations" All:
            [SampleRateShading InterpolationFunction DemoteToHelperInvocation StencilExportEXT
            FragmentFullyCoveredEXT]
            [SPV_EXT_demote_to_helper_invocation SPV_KHR_terminate_invocation
            SPV_EXT_shader_stencil_export SPV_EXT_fragment_fully_covered];
        "fragment densities" All: [FragmentDensityEXT] [SPV_EXT_fragment_invocation_density];
        "fragment masks" All: [FragmentMaskAMD] [SPV_AMD_shader_fragment_mask];
        "partitioned subgroups" All: [GroupNonUniformPartitionedEXT]
            [SPV_EXT_shader_subgroup_partitioned SPV_NV_shader_subgroup_partitioned];
        "AMD's group operations" All: [Groups] [SPV_AMD_shader_ballot];
        "AMD's cube and time functions" All: [] [SPV_AMD_gcn_shader];
        "explicit vertex parameters" All: [] [SPV_AMD_shader_explicit_vertex_parameter];
        "early and late fragment tests" All: [] [SPV_AMD_shader_early_and_late_fragment_tests];
        "clocks" All: [ShaderClockKHR] [SPV_KHR_shader_clock];
        "ray queries" All: [RayQueryKHR RayTraversalPrimitiveCullingKHR RayQueryPositionFetchKHR]
            [SPV_KHR_ray_query];
        "ray tracing pipelines" All: [RayTracingKHR RayCullMaskKHR RayTracingPositionFetchKHR]
            [SPV_KHR_ray_tracing SPV_KHR_ray_cull_mask SPV_KHR_ray_tracing_position_fetch];
        "hints and debug information" All: [ExpectAssumeKHR]
            [SPV_KHR_expect_assume SPV_KHR_non_semantic_info SPV_KHR_relaxed_extended_instruction
            SPV_GOOGLE_decorate_string SPV_GOOGLE_hlsl_functionality1 SPV_GOOGLE_user_type];

        "fragment shader interlocks" With(OrderedPixels):
            [FragmentShaderPixelInterlockEXT FragmentShaderSampleInterlockEXT
            FragmentShaderShadingRateInterlockEXT]
            [SPV_EXT_fragment_shader_interlock];
        "post-depth coverage masks" With(PostDepthCoverage): [SampleMaskPostDepthCoverage]
            [SPV_KHR_post_depth_coverage];
        "mesh shaders" With(MeshShaders): [MeshShadingEXT] [SPV_EXT_mesh_shader];
        "barycentric coordinates" With(Barycentrics): [FragmentBarycentricKHR]
            [SPV_KHR_fragment_shader_barycentric SPV_NV_fragment_shader_barycentric];
        "shading rates" With(VariableRateShading): [FragmentShadingRateKHR]
            [SPV_KHR_fragment_shading_rate];
        "cooperative matrices" With(MatrixMultiply):
            [CooperativeMatrixKHR BFloat16CooperativeMatrixKHR] [SPV_KHR_cooperative_matrix];
        "matrices of 8-bit floats" With(Float8Matrices): [Float8CooperativeMatrixEXT] [];

        "OpenCL kernels" None: [Kernel Addresses] [];
        "NVIDIA's ray tracing pipelines" None: [RayTracingNV] [SPV_NV_ray_tracing];
        "opacity micromaps" None: [RayTracingOpacityMicromapEXT] [SPV_EXT_opacity_micromap];
        "NVIDIA's cooperative matrices" None: [CooperativeMatrixNV]
            [SPV_NV_cooperative_matrix SPV_NV_cooperative_matrix2];
        "long vectors" None: [LongVectorEXT] [SPV_EXT_long_vector];
    };

    /// What it is, as a plural noun. The words may change in any release.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether shaders for `gpu` may use it.
    pub fn is_on(&self, gpu: Gpu) -> bool {
        match self.gpus {
            Gpus::All => true,
            Gpus::With(feature) => gpu.has(feature),
            Gpus::None => false,
        }
    }

    /// The oldest GPU that has it. All later generations have it too.
    pub fn first_gpu(&self) -> Option<Gpu> {
        Gpu::ALL.iter().copied().find(|&gpu| self.is_on(gpu))
    }

    /// The number and the name of each of its capabilities.
    pub fn capabilities(&self) -> impl Iterator<Item = (u32, String)> + use<> {
        self.capabilities.iter().map(|&capability| (capability as u32, format!("{capability:?}")))
    }

    /// The names of its extensions, such as `SPV_EXT_mesh_shader`.
    pub fn extensions(&self) -> &'static [&'static str] {
        self.extensions
    }

    /// The feature that the operand of an `OpCapability` belongs to.
    pub fn of_capability(number: u32) -> Option<&'static SpirvFeature> {
        Self::ALL.iter().find(|row| row.capabilities.iter().any(|&own| own as u32 == number))
    }

    /// The feature that the operand of an `OpExtension` belongs to.
    pub fn of_extension(name: &str) -> Option<&'static SpirvFeature> {
        Self::ALL.iter().find(|row| row.extensions.contains(&name))
    }
}
