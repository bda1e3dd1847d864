//! The same game, as one worker of a mesh.

use std::time::Instant;

use anyhow::Result;
use kenning::mesh::{Bus, Declarations};
use kenning::{Aabb, Pace, Route};

use super::game::{self, Game};
use super::schema::{Borders, PLANET};
use super::share::{self, Share};
use super::status::{self, Meter, Totals};
use super::{Args, schema};
use crate::nats;
use crate::signals::Signals;

pub fn run(name: &str, url: &str, args: &Args) -> Result<()> {
    let declarations = Declarations::new(schema::schema(), share::layout())?;
    let config = args.options.config(url);
    let config = if args.standby { config.standby() } else { config };
    let (mut bus, mut worker) = Bus::worker(&config, &declarations, name).map_err(nats::blame)?;
    args.host.tune(worker.server_mut())?;
    let (share, planet) = (Share::of(&worker, name), worker.server().realm(PLANET)?);
    let mut game = Game::new(worker.server_mut(), share, args.creatures)?;

    let signals = Signals::catch()?;
    if args.options.until_eof {
        signals.catch_end_of_input();
    }
    let mut totals = Totals::default();
    let (mut pace, mut meter) = (Pace::new(worker.server().tick_period()), Meter::new(totals));
    let started = Instant::now();
    while !signals.wait(pace.schedule(started.elapsed()))
        && started.elapsed() < args.host.lifetime()
        && !worker.is_drained()
    {
        bus.receive(|message| worker.receive(message))?;
        game.step(worker.server_mut())?;
        let tick_started = Instant::now();
        bus.send(worker.tick(started.elapsed(), |server, departure| game.pack(server, departure)));
        totals = Totals { in_ticks: totals.in_ticks + tick_started.elapsed(), bytes: worker.counters().bytes };

        if let Some(stats) = meter.read(worker.server(), totals) {
            let borders =
                worker.borders(planet).into_iter().map(|(name, [min, max])| (Aabb::new(min, max), name.to_owned()));
            let (areas, workers) = borders.unzip();
            let (borders, server) = (Borders { areas, workers }, worker.server_mut());
            // Each player is told of the worker that has it.
            for session in server.sessions().collect::<Vec<_>>() {
                game::tolerate(server.emit(Route::Session(session), &stats).map_err(Into::into));
                if server.realm_of(session) == Some(planet) {
                    game::tolerate(server.emit(Route::Session(session), &borders).map_err(Into::into));
                }
            }
            status::show(&stats);
        }
    }
    status::finish();
    Ok(())
}
