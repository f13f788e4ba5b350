//! The process that holds RADV, from both sides.

use std::io::{self, BufReader, Write};
use std::process::{self, Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail};
use borsh::{BorshDeserialize, BorshSerialize};
use wavec::{Gpu, Options};

use crate::device::{self, Device};
use crate::message::{Figures, Request};

/// The first argument of a worker. The GPU, RADV's name for it and the robustness follow.
const FLAG: &str = "--radv-worker";
const DRIVER_VARIABLES: [&str; 6] = ["RADV_", "ACO_", "NIR_", "AMD_", "MESA_", "VK_"];
/// It stands in for the kernel's driver. From Mesa 26.1 on, RADV has no device of its own without a GPU.
const DRM_SHIM: &str = "libamdgpu_noop_drm_shim.so";
const PATIENCE: Duration = Duration::from_secs(300);
const STACK_BYTES: usize = 64 << 20;

/// What is fixed when RADV starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Settings {
    gpu: Gpu,
    is_wave32: bool,
    no_ngg: bool,
    ngg_culling: bool,
    is_robust: bool,
}

impl Settings {
    pub fn new(options: &Options, is_robust: bool) -> Self {
        let &Options { gpu, no_ngg, ngg_culling, .. } = options;
        Self { gpu, is_wave32: options.wave_size == Some(32), no_ngg, ngg_culling, is_robust }
    }

    fn command(self, family: &str, uses_shim: bool) -> Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command.args([FLAG, self.gpu.name(), family, &self.is_robust.to_string()]);
        for (name, _) in env::vars_os() {
            if DRIVER_VARIABLES.iter().any(|it| name.as_encoded_bytes().starts_with(it.as_bytes()))
            {
                command.env_remove(name);
            }
        }
        let debug = [("nocache", true), ("nongg", self.no_ngg), ("nonggc", !self.ngg_culling)];
        let debug = Vec::from_iter(debug.iter().filter(|it| it.1).map(|it| it.0));
        command.env("RADV_DEBUG", debug.join(",")).env("MESA_SHADER_CACHE_DISABLE", "true");
        command.envs(self.is_wave32.then_some(("RADV_PERFTEST", "cswave32,pswave32,gewave32")));
        match uses_shim {
            true => command.env("LD_PRELOAD", DRM_SHIM).env("AMDGPU_GPU_ID", family),
            false => command.env("RADV_FORCE_FAMILY", family),
        };
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Ok(command)
    }
}

/// A worker's first words.
#[derive(BorshSerialize, BorshDeserialize)]
enum Greeting {
    Ready,
    NoDevice,
    NoLibrary(String),
}

pub struct Worker {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Worker {
    /// Mesa's releases know a chip by different names.
    pub fn start(settings: Settings) -> Result<Self> {
        let gpu = settings.gpu;
        for uses_shim in [false, true] {
            for family in gpu.code_names().chain([gpu.name()]) {
                let mut child = settings.command(family, uses_shim)?.spawn()?;
                let (requests, answers) =
                    child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
                let mut worker = Self { child, requests, answers: BufReader::new(answers) };
                match Greeting::deserialize_reader(&mut worker.answers) {
                    Ok(Greeting::Ready) => return Ok(worker),
                    Ok(Greeting::NoLibrary(cause)) => bail!(
                        "cannot load RADV: {cause}. Install Mesa's Vulkan drivers, or name its library in {}",
                        device::VARIABLE
                    ),
                    Ok(Greeting::NoDevice) | Err(_) => {}
                }
            }
        }
        bail!("this RADV cannot stand in for {gpu}; from Mesa 26.1 on, it needs {DRM_SHIM}")
    }

    /// After an error, the worker is of no more use.
    pub fn ask(&mut self, request: &Request) -> Result<Figures> {
        let answer = send(&mut self.requests, request)
            .and_then(|()| Result::<Figures, String>::deserialize_reader(&mut self.answers));
        match answer {
            Ok(answer) => answer.map_err(anyhow::Error::msg),
            Err(_) => {
                self.child.kill()?;
                Err(anyhow!("RADV crashed ({})", self.child.wait()?))
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn send(out: &mut impl Write, message: &impl BorshSerialize) -> io::Result<()> {
    out.write_all(&borsh::to_vec(message)?).and_then(|()| out.flush())
}

/// In a worker, this never returns.
pub fn serve_if_asked() {
    let arguments =
        Vec::from_iter(env::args_os().skip(1).take(5).filter_map(|it| it.into_string().ok()));
    if let [flag, gpu, family, is_robust] = &arguments[..]
        && flag == FLAG
    {
        process::exit(serve(gpu, family, is_robust == "true").is_err().into());
    }
}

fn serve(gpu: &str, family: &str, is_robust: bool) -> Result<()> {
    // Some shaders make RADV allocate without end.
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, Rlimit, setrlimit};
        for (resource, most) in [(Resource::Data, 8 << 30), (Resource::Core, 0)] {
            let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
        }
    }
    let mut out = io::stdout().lock();
    let entry = match device::load() {
        Ok(entry) => entry,
        Err(error) => {
            return Ok(send(&mut out, &Greeting::NoLibrary(error.root_cause().to_string()))?);
        }
    };
    let Ok(device) = Device::new(&entry, gpu.parse()?, family, is_robust) else {
        return Ok(send(&mut out, &Greeting::NoDevice)?);
    };
    send(&mut out, &Greeting::Ready)?;
    let ((requests, waiting), (finished, answers)) = (mpsc::channel(), mpsc::channel());
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        waiting.iter().try_for_each(|request| finished.send(device.compile(&request)))
    })?;
    loop {
        requests.send(Request::deserialize_reader(&mut io::stdin().lock())?)?;
        let answer = answers.recv_timeout(PATIENCE);
        let answer =
            answer.unwrap_or_else(|_| Err(anyhow!("RADV gave no answer within {PATIENCE:?}")));
        send(&mut out, &answer.map_err(|error| format!("{error:#}")))?;
    }
}
