using System;
using System.Text;
using Kenning.Client;
using Kenning.Client.Tests;
using Meadow.Served;
using static Kenning.Server.Tests.Game;

namespace Kenning.Server.Tests
{
    internal static class SessionTests
    {
        public static void SessionsAreAdmittedRejectedAndEnded()
        {
            using var game = new Game();
            (GameServer server, Player friend, Player foe) = (game.Server, game.Greet("sesame"), game.Greet("barley"));
            ServerEvent greeted = game.Expect(ServerEventKind.Greeted);
            Greeting first = greeted.Greeting, second = game.Expect(ServerEventKind.Greeted).Greeting;
            game.Tick(3);
            Check.Equal(("tester", "127.0.0.1"), (first.Kind, first.Address));
            Check.Equal("sesame", Encoding.UTF8.GetString(first.Token.Span));
            Check.Throws<InvalidOperationException>("no command", () => _ = greeted.Command);
            Session session = server.Admit(first, null, role: "admin");
            server.Reject(second, 401, "who?");
            Fails(ServerError.Stale, "greeting", () => server.Admit(first, null));
            game.Tick();
            Check.Equal((401u, "who?"), (foe.Client.LastDisconnect!.Code, foe.Client.LastDisconnect.Explanation));
            Check.That(game.Send(friend, new Meadow.Seen.SmiteCommand(friend.Store).With()).TryGet(out SmiteCommand _));

            server.Kick(session, 403, "enough");
            ServerEvent closed = game.Expect(ServerEventKind.Closed);
            Check.Equal(session, closed.Session);
            Check.Equal((Ending.Closed, CloseReason.Kicked), (closed.Ending, closed.CloseReason));
            game.Tick();
            Check.That(friend.Client.LastDisconnect!.Code == 403 && server.Sessions(default) == 0);

            (Player lost, Player stalled) = (game.Join(), game.Join());
            server.LinkLost(lost.Link);
            Check.Equal(lost.Session, game.Expect(ServerEventKind.Detached).Session);
            server.SetStallTimeout(stalled.Session, TimeSpan.FromSeconds(0.2));
            server.SetVelocity(game.Spawn(100, 100), At(1, 0));
            lost.Link = stalled.Link = default;
            game.Tick(10);
            Check.Equal(stalled.Session, game.Expect(ServerEventKind.Detached).Session);
        }

        public static void CommandsAreAppliedRefusedOrPutOff()
        {
            using var game = new Game();
            (GameServer server, Player player) = (game.Server, game.Join());
            var buy = new Meadow.Seen.BuyCommand(player.Store);
            ReceivedCommand Buy() => game.Send(player, buy.With(default, default, "quick"));
            (long, CommandOutcome, uint) Settled()
            {
                game.Tick(2);
                return (player.Settled.Sequence, player.Settled.Outcome, (uint)player.Settled.Reason);
            }

            ReceivedCommand first = Buy();
            Check.Equal((player.Session, game.Field, 1L), (first.Session, first.Realm, first.Sequence));
            Check.That(first.TryGet(out BuyCommand read) && read.Note == "quick" && first.AppliedTick > 0);
            Check.Equal((1, CommandOutcome.Applied, 0u), Settled());
            server.Refuse(Buy(), 402);
            Check.Throws<InvalidOperationException>("before the next", () => first.TryGet(out BuyCommand _));
            Check.Equal((2, CommandOutcome.Refused, 402u), Settled());
            server.RefuseAsBusy(Buy());
            Check.Equal((3, CommandOutcome.Refused, (uint)Refusal.Busy), Settled());
            ReceivedCommand slow = Buy();
            server.Defer(slow);
            Check.Equal(3, Settled().Item1);
            server.Confirm(slow);
            Check.Equal((4, CommandOutcome.Applied, 0u), Settled());
            server.Dispose();
            Check.Throws<InvalidOperationException>("before the next", () => slow.TryGet(out BuyCommand _));
        }

        public static void GroupsAreAskedForOrGiven()
        {
            using var game = new Game();
            (GameServer server, Player player) = (game.Server, game.Join());
            SetDef sellers = Meadow.Seen.Schema.Sellers(player.Store.Catalog!);
            _ = player.Client.SubscribeAsync(sellers, 7);
            var denied = player.Client.SubscribeAsync(sellers, 8);
            game.Speak();
            GroupRequest request = game.Expect(ServerEventKind.GroupRequest).GroupRequest;
            Check.Equal((player.Session, "sellers", 7ul), (request.Session, request.Set, request.Key));
            server.Allow(request);
            server.Deny(game.Expect(ServerEventKind.GroupRequest).GroupRequest, 403);
            server.SetKeys(player.Session, "sellers", new ulong[] { 9, 10 });
            server.WithholdGroup(player.Session, "sellers", 10, true);
            game.Tick(2);
            Check.Same(new long[] { 7, 9 }, player.Store.Groups.Complete(sellers).ToArray());
            Check.Equal((Denial)403, denied.Result.Code);
        }

        public static void SteeringChangesWhatIsHeld()
        {
            using var game = new Game();
            Entity near = game.Spawn(110, 100), middling = game.Spawn(200, 100), far = game.Spawn(900, 900);
            (GameServer server, Player player) = (game.Server, game.Join());
            Session session = player.Session;
            (bool, bool, bool) Held()
            {
                game.Tick(2);
                return (game.Holds(player, near), game.Holds(player, middling), game.Holds(player, far));
            }

            Check.Equal((true, false, false), Held());
            Check.That(server.Why(session, near, "health").IsHeld);
            Check.Contains("not held", server.Why(session, far).Reason);
            server.SetRadius(session, 128);
            server.SetHidden(session, new[] { near });
            server.SetPins(session, new[] { far });
            server.WithholdView(session, true);
            Check.Equal((false, true, true), Held());
            Check.That(!player.Store.Complete);
            server.SetPins(session, default);
            foreach (Viewpoint viewpoint in new[] { Viewpoint.At(game.Field, At(890, 890)), Viewpoint.Follow(far) })
            {
                server.SetViewpoints(session, default);
                Check.Equal((false, true, false), Held());
                server.SetViewpoints(session, new[] { viewpoint });
                Check.Equal((false, true, true), Held());
            }

            server.ControlAll(session, new[] { far, middling });
            server.SetProfile(session, "everything");
            game.Tick(2);
            Check.That(server.Controlled(session) == far && server.AllControlled(session, default) == 2);
            Check.That(player.Store.Owned.Length == 2 && player.Store.View.Profile == "everything");
            server.ClearProfile(session);
            Check.Equal((false, false, false), Held());
        }

        public static void EachRouteReachesItsOwn()
        {
            using var game = new Game();
            (GameServer server, Entity unit) = (game.Server, game.Spawn(100, 100));
            (Player here, Player away) = (game.Join(), game.Join());
            server.Place(away.Session, game.Field, At(900, 900));
            server.Control(away.Session, unit);
            server.SetMask(away.Session, 6);
            server.SetKeys(here.Session, "sellers", new ulong[] { 9 });
            game.Tick(3);
            (int, int) Reached(Route route)
            {
                here.Events = away.Events = 0;
                server.Emit(route, new ShoutEvent { Volume = 11 });
                game.Tick();
                return (here.Events, away.Events);
            }

            Check.Equal((1, 1), Reached(Route.Everyone));
            Check.Equal((0, 1), Reached(Route.Session(away.Session)));
            Check.Equal((1, 1), Reached(Route.Realm(game.Field)));
            Check.Equal((1, 1), Reached(Route.Subtree(game.Field)));
            Check.Equal((0, 1), Reached(Route.Near(game.Field, At(890, 900))));
            Check.Equal((1, 0), Reached(Route.Holders(unit)));
            Check.Equal((0, 1), Reached(Route.Controller(unit)));
            Check.Equal((1, 0), Reached(Route.Group("sellers", 9)));
            Check.Equal((0, 1), Reached(Route.Mask(3)));
        }

        public static void InputsComeOneATickAndRewind()
        {
            using var game = new Game();
            (Entity target, GameServer server, Player player) = (game.Spawn(120, 100), game.Server, game.Join());
            var walk = new Meadow.Seen.WalkCommand(player.Store);
            ReceivedInput last = default;
            for (int tick = 3; tick <= 20; tick++)
            {
                if (tick <= 10) Check.That(player.Client.TrySend(walk.With(2.5f), game.Now, out _));
                game.Speak();
                for (; server.PollInput(out ReceivedInput input); last = input)
                {
                    Check.That(input.TryGet(out WalkInput read) && read.Speed == 2.5f);
                }

                server.SetPosition(target, At(120, 100 + tick / 2.0));
                server.Set(target, UnitEntity.YawField, tick / 10.0);
                game.Tick();
            }

            Check.Equal((player.Session, "Walk", 8L, true), (last.Session, last.Name, last.Number, last.IsRepeat));
            Check.Near(15, last.DrawnTick, 5);
            GameServer.Rewound past = server.Rewind(player.Session, 14);
            var hits = new Hit[2];
            Check.Near(107, past.Position(target)!.Value.Y, 0.1);
            Check.Near(1.4, past.Get(target, UnitEntity.YawField)!.Value, 1e-3);
            Check.That(past.Get(target, UnitEntity.HealthField) == null && past.Position(game.Spawn(1, 1)) == null);
            Check.That(past.Near(At(100, 107), 30, hits) == 1 && hits[0].Entity == target);
            Check.Equal(1, past.AlongRay(At(100, 107), At(1, 0), 50, 0.5, hits));
            Check.Near(19.5, hits[0].Distance, 0.1);
            Check.Near(107, hits[0].Position.Y, 0.1);
        }

        public static void ARoundTripGoesByWhenBytesArrived()
        {
            using var game = new Game { AfterTick = TimeSpan.FromMilliseconds(20) };
            (GameServer server, Player[] players) = (game.Server, new[] { game.Join(), game.Join() });
            Entity unit = game.Spawn(100, 100);
            server.SetDatagramSize(players[1].Link, 1200);
            for (int tick = 0; tick < 200; tick++)
            {
                server.Teleport(unit, At(100, 100 + tick % 2));
                game.Tick();
            }

            foreach (Player player in players)
            {
                SessionState state = server.SessionState(player.Session);
                Check.Equal(player == players[1], state.UsesDatagrams);
                Check.Near(20, state.LinkQuality!.Value.RoundTrip.TotalMilliseconds, 1);
            }
        }

        public static void NotingAReadLetsInputsComeLater()
        {
            static long InputsAskedFor(TimeSpan readUntil)
            {
                using var game = new Game();
                Player player = game.Join();
                var walk = new Meadow.Seen.WalkCommand(player.Store);
                long last = 0;
                for (int tick = 0; tick < 200; tick++)
                {
                    int due = player.Client.InputsDue(game.Now);
                    while (due-- > 0) Check.That(player.Client.TrySend(walk.With(1), game.Now, out last));
                    game.Speak();
                    game.Server.NoteRead(readUntil);
                    while (game.Server.PollInput(out _)) continue;
                    game.Tick();
                }

                return last;
            }

            Check.Equal(InputsAskedFor(TimeSpan.Zero) - 1, InputsAskedFor(TimeSpan.FromMilliseconds(49)));
        }

        public static void LinksHaveDatagramsCongestionAndBudgets()
        {
            using var game = new Game();
            (GameServer server, Player player) = (game.Server, game.Join());
            Entity[] units = Array.ConvertAll(new int[40], _ => game.Spawn(100, 100));
            server.SetThreads(2);
            server.SetDatagramSize(player.Link, 1200);
            server.SetByteBudget(player.Session, 100);
            for (int tick = 0; tick < 60; tick++)
            {
                server.SetCongested(player.Link, tick >= 40 && tick < 43);
                Array.ForEach(units, unit => server.SetPosition(unit, At(100 + tick % 3, 100)));
                game.Tick();
            }

            (SessionState session, ServerState state) = (server.SessionState(player.Session), server.State);
            Check.That(session.UsesDatagrams && session.Skips > 0 && session.Resets == 1);
            Check.That(session.LinkQuality != null);
            Check.That(player.Store.View.Detail > 0 && session.Bytes > 0 && state.Bytes == session.Bytes);
            Check.Equal((62, 1, 40, 1), (state.LastTick, state.Sessions, state.Entities, state.Realms));
            Check.Equal(TimeSpan.FromMilliseconds(50), state.TickPeriod);
            Check.Throws<InvalidOperationException>("next Tick", () =>
            {
                Outbox outbox = server.Outgoing();
                game.Tick();
                outbox.MoveNext();
            });
        }

        public static void BadOptionsAreNamed()
        {
            using var server = new GameServer(MeadowWorld);
            void Refuses(string words, ListenOptions options) =>
                Fails(ServerError.Argument, words, () => server.Listen(options, "wss://:0"));
            Refuses("\"no origin\"", new ListenOptions { AllowedOrigins = { "https://game.example", "no origin" } });
            Refuses("\"no proxy\"", new ListenOptions { TrustedProxies = { "no proxy" } });
            Refuses("\"no header\"", new ListenOptions { ForwardedHeader = "no header" });
            Refuses("PROXY", new ListenOptions { ProxyProtocol = true });
            Refuses("threads", new ListenOptions { Threads = 2000 });
            Refuses("lost.pem", new ListenOptions { CertificateFile = "lost.pem", KeyFile = "lost.key" });
        }
    }
}
