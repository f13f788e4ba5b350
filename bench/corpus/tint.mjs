// Has Dawn compile WGSL compute shaders for Vulkan. Mesa writes the SPIR-V that Tint gives it into
// the folder that MESA_SPIRV_DUMP_PATH names.
// Usage: node tint.mjs PACKAGE_FOLDER FILE

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { create } = await import(pathToFileURL(`${process.argv[2]}/index.js`));
const gpu = create(["backend=vulkan"]);
const adapter = await gpu.requestAdapter();
const limits = ["maxStorageBuffersPerShaderStage", "maxComputeWorkgroupStorageSize"];
const requiredLimits = Object.fromEntries(limits.map((name) => [name, adapter.limits[name]]));
const device = await adapter.requestDevice({ requiredLimits });
const module = device.createShaderModule({ code: readFileSync(process.argv[3], "utf8") });
await device.createComputePipelineAsync({ layout: "auto", compute: { module } });
process.exit(0);
