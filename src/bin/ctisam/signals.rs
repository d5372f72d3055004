//! Stopping cleanly when told to.

use ctisam::Interruption;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// Makes Ctrl-C, `kill` and a hang-up remove what is half made before they end the program. A signal
/// that the program was started to ignore, as under `nohup`, stays ignored.
pub fn clean_up_on_signals() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    let wanted = [SIGINT, SIGTERM, SIGHUP]
        .into_iter()
        .filter(move |signal| ignored >> (signal - 1) & 1 == 0);
    let interruption = Interruption::prepare();
    let (ready, is_ready) = std::sync::mpsc::channel::<()>();
    // The handlers are set in the thread, so that there are none if it cannot start.
    _ = std::thread::Builder::new().stack_size(256 << 10).spawn(move || {
        let signals = Signals::new(wanted);
        drop(ready);
        if let Some(signal) = signals.ok().and_then(|mut signals| signals.forever().next()) {
            interruption.clean_up();
            _ = emulate_default_handler(signal);
        }
    });
    _ = is_ready.recv();
}
