//! `kenning gateway`: holds clients for the workers of a mesh.

use std::time::Duration;

use anyhow::Result;
use kenning::mesh::{Bus, Gateway};

use crate::host::{Host, HostArgs};
use crate::log;
use crate::nats::{self, MeshArgs, NatsArgs};

/// Longer than a snapshot or a change of NATS server takes.
const LONGEST_HEALTHY_SILENCE: Duration = Duration::from_secs(3);
/// Workers that have not learnt of a drain by then give the gateway up, and its sessions resume all the same.
const LONGEST_DRAIN: Duration = Duration::from_secs(5);

/// Holds clients for the workers of a mesh. It learns the declarations from them, so it serves any game.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    mesh: MeshArgs,
    #[command(flatten)]
    host: HostArgs,
}

pub fn run(args: Args) -> Result<()> {
    join(&args.mesh.nats, &args.mesh.options, &args.host, |_| {})
}

/// `before_tick` is called once the clients have been read.
pub fn join(url: &str, options: &NatsArgs, hosting: &HostArgs, before_tick: impl FnMut(&mut Gateway)) -> Result<()> {
    let (mut bus, mut gateway) = Bus::gateway(&options.config(url)).map_err(nats::blame)?;
    hosting.tune(gateway.server_mut())?;
    let mut host = Host::start(hosting, gateway.server_mut())?;
    if options.until_eof {
        host.signals.catch_end_of_input();
    }
    host.announce(&mut log::stdout())?;

    let outcome = serve(&mut bus, &mut gateway, &mut host, before_tick);
    host.shut_down(gateway.server_mut());
    bus.send(gateway.post());
    outcome
}

fn serve(
    bus: &mut Bus,
    gateway: &mut Gateway,
    host: &mut Host,
    mut before_tick: impl FnMut(&mut Gateway),
) -> Result<()> {
    let (mut in_step_at, mut draining_since) = (None, None);
    while !gateway.is_drained() && draining_since.is_none_or(|since| host.now() - since < LONGEST_DRAIN) {
        if !host.wait_for_tick(gateway.server_mut()) {
            host.outstay();
            gateway.drain();
        }
        draining_since = draining_since.or(gateway.is_draining().then(|| host.now()));
        bus.receive(|message| gateway.receive(message))?;
        host.net.receive(gateway.server_mut());
        before_tick(gateway);
        host.net.send(gateway.tick(host.now()));
        bus.send(gateway.post());
        host.metrics.record_mesh(gateway);

        in_step_at = (gateway.workers_in_step() > 0).then(|| host.now()).or(in_step_at);
        let is_serving = in_step_at.is_some_and(|at| host.now() - at <= LONGEST_HEALTHY_SILENCE);
        let cause = if bus.is_connected() { "no worker is heard from" } else { "no connection to NATS" };
        host.metrics.set_trouble(gateway.is_draining().then_some("draining").or((!is_serving).then_some(cause)));
    }
    Ok(())
}
