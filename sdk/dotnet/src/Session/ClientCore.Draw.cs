using System;

namespace Kenning.Client
{
    // What the client tells of time, and of the world as it is to be drawn.
    public sealed partial class ClientCore
    {
        // With a hair to spare, for the difference of two doubles.
        private const double LongestFrame = 0.25 + 1e-9;

        private readonly Timeline? timeline;

        /// <summary>The world as of the render time.</summary>
        /// <exception cref="InvalidOperationException"><see cref="ClientOptions.Timeline"/> is not set.</exception>
        public Timeline Timeline =>
            timeline ?? throw new InvalidOperationException("There is no timeline: set Timeline in the options.");

        /// <summary>The render delay in ticks, as of the last render tick. It is 0 outside a session.</summary>
        public double RenderDelay => session?.Clock.DelayTicks ?? 0;

        /// <summary>
        /// The link's round trip, jitter and loss, as the server last told them. Null in a session's first second.
        /// </summary>
        public LinkQuality? LinkQuality => session?.Quality;

        /// <summary>
        /// The server's tick, as well as it is known, and 0 outside a session. Within one it falls only when the server
        /// has had a hitch, and the clock has run on by more than a round trip and two ticks.
        /// </summary>
        public double ServerTick(double now)
        {
            CheckTime(now);
            return session?.Clock.ServerTick(now) ?? 0;
        }

        /// <summary>
        /// The tick to draw, which is at least 0. Read it once for each drawn frame. It trails the server's by the
        /// render delay. While anything moves it waits for a server that has gone silent, and then catches up smoothly.
        /// It falls only after a hitch in which nothing moved. Commands and inputs carry the last that was read, since
        /// that is what the player saw.
        /// </summary>
        public double RenderTick(double now)
        {
            CheckTime(now);
            double tick = MoveRenderTick(now);
            if (session != null) session.Shown = (tick, now);
            return tick;
        }

        /// <summary>
        /// Has the <see cref="Timeline"/> apply each frame that the render tick has reached, and run its handlers. Call
        /// it once a game frame, before drawing. It does nothing if there is no timeline.
        /// </summary>
        public void PollTimeline(double now)
        {
            Enter(now);
            timeline?.Advance(MoveRenderTick(now));
            callbacks.Rethrow();
        }

        /// <summary>The tick on the screen. A game that has not lately drawn is taken to know the present.</summary>
        private double ShownTick(double now) =>
            session?.Shown is (double tick, double at) && now - at <= LongestFrame ? tick : MoveRenderTick(now);

        private double MoveRenderTick(double now) =>
            session?.Clock.RenderTick(now, Store.HoldsMotion ? session.Paths.Heard : null) ?? 0;
    }
}
