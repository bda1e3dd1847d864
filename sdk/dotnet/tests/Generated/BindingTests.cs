using System;
using System.Collections.Generic;
using System.Linq;
using static Kenning.Client.Tests.Server;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    /// <summary>Generated code against a catalog that is not its own.</summary>
    internal static class BindingTests
    {
        private static readonly byte[] Side = new byte[4];

        public static void AnOlderClientReadsANewerServer()
        {
            ClientCore client = Meet(Older.Schema.Options(), Newer.Schema.Options());
            client.Take(Frame(
                Tagged(Enters, NewerShip(client, 5)),
                Tagged(Owner, 0, 0, 0, 1, 6, 4, 0, 0, 1, 500UL),
                Tagged(Event, 0),
                Tagged(Event, 1, "kraken", (ushort)20)));
            var ships = new Older.ShipTable(client.Store);
            Check.Equal((300, 0.5f, 4), (ships.Hull[0], ships.Glow[0], ships.Pilot[0]));
            Check.Equal((Older.ShipStance.Calm, 0.5f), (ships.Stance[0], ships.DrawnGlow(0, 102)));
            Check.Same(new[] { (int)Older.ShipMoods.Unknown, (int)Older.ShipMoods.Calm }, ships.Moods[0].ToArray());
            Check.Same(new[] { KeyValuePair.Create(Older.ShipCrewKey.Mate, (byte)2) }, ships.Crew[0]);
            Older.ShipHold hold = ships.Hold[0].Span[0];
            Check.Equal((9, true, false), (hold.Count, hold.HasCount, hold.HasRotten));
            Check.Equal(("", false, false), (ships.Flag[0], ships.HasFlag(0), ships.FlagChanged(0)));
            Check.That(ships.Table.Changed(0, Older.ShipTable.HullField));

            Check.Equal(500, Older.OwnedShip.From(client.Store.Owned[0])!.Value.Gold);
            Check.That(Older.HitEvent.From(client.Store.Events[0]) == null);
            Check.Equal(20, Older.HitEvent.From(client.Store.Events[1])!.Value.Damage);
            var rafts = new Older.RaftTable(client.Store);
            Check.Equal((0, 0), (rafts.Table.Count, rafts.Logs.Length));
            Check.Equal(1, Older.Schema.Sides(client.Store.Catalog!).Index);

            client.Take(
                Records(Change(client, "ship", 5, "stance", 0), Change(client, "ship", 5, "crew", 5, 0, 0, 2, 0)));
            Check.Equal((Older.ShipStance.Unknown, true), (ships.Stance[0], ships.HasStance(0)));
            Check.Equal(0, ships.Crew[0].Count);
            var changed = new List<Older.ShipCrewKey>();
            foreach (Older.ShipCrewKey key in ships.CrewChanges(0)) changed.Add(key);
            Check.Same(new[] { Older.ShipCrewKey.Mate }, changed);
        }

        public static void AValueIsAbsentForAsLongAsItDoesNotFit()
        {
            ClientCore client = Meet(Older.Schema.Options(), Newer.Schema.Options());
            var ships = new Older.ShipTable(client.Store);
            client.Take(Frame(Tagged(Enters, NewerShip(client, 5), NewerShip(client, 6))));
            void Round(string field, Func<int, bool> has, byte[] misfit, byte[] fit)
            {
                client.Take(Records(Change(client, "ship", 6, field, misfit)));
                Check.Equal((field, true, false), (field, has(0), has(1)));
                client.Take(Records(Change(client, "ship", 6, field, fit)));
                Check.That(has(1), field);
            }

            Round("hull", ships.HasHull, Join(0, 0, 1, 0), Join(255, 255, 0, 0));
            Round("hull", ships.HasHull, Join(255, 255, 255, 255), Join(7, 0, 0, 0));
            Round("pilot", ships.HasPilot, Join(0), Join(1, 8));
            Round("hold", ships.HasHold, Join(5, 1, 1, 0b11, "", (ushort)256), Join(5, 1, 1, 0b10, (ushort)255));
            Check.Equal((7, 8), (ships.Hull[1], ships.Pilot[1]));
            Check.Same(new byte[] { 9, 255 }, ships.Hold[1].ToArray().Select(it => it.Count));

            client.Take(Records(Bits((7, 7), (0, 2), (1, 1), (0, 1)), 1e300));
            Check.Equal((false, 0f), (ships.HasGlow(1), ships.DrawnGlow(1, 200)));
            client.Take(Frame(Tagged(Leaves, 5), Tagged(Owner, 0, 0, 0, 1, 6, 4, 0, 0, 1, ulong.MaxValue)));
            Check.That(!ships.HasGlow(0) && !Older.OwnedShip.From(client.Store.Owned[0])!.Value.HasGold);
        }

        public static void AFieldFollowsItsAudience()
        {
            ClientCore client = Meet(Older.Schema.Options(), Newer.Schema.Options());
            var ships = new Older.ShipTable(client.Store);
            client.Take(Frame(Tagged(Enters, NewerShip(client, 5), NewerShip(client, 6)), Tagged(Team, 6, 1, 12)));
            Check.Equal((false, true, 12), (ships.HasAmmo(0), ships.HasAmmo(1), ships.Ammo[1]));
            client.Take(Frame(Tagged(Team, 6, 0)));
            Check.Equal((false, 0), (ships.HasAmmo(1), ships.Ammo[1]));
        }

        public static void ANewerClientReadsAnOlderServer()
        {
            ClientCore client = Meet(Newer.Schema.Options(), Older.Schema.Options());
            client.Take(Frame(Tagged(Enters, OlderShip(client, 5)), Tagged(Event, 0, 20)));
            var ships = new Newer.ShipTable(client.Store);
            Check.Equal((false, 0), (ships.HasAft(0), ships.Aft[0]));
            Check.That(ships.Ammo(0) == 12 && ships.Pilot[0] == 4);
            Check.Equal((65535, 0.5, Newer.ShipStance.Calm), (ships.Hull[0], ships.Glow[0], ships.Stance[0]));
            Newer.ShipHold hold = ships.Hold[0].Span[0];
            Check.Equal(("", false, 9), (hold.Brand, hold.HasBrand, hold.Count));
            Newer.HitEvent hit = Newer.HitEvent.From(client.Store.Events[0])!.Value;
            Check.Equal((false, "", 20), (hit.HasBy, hit.By, hit.Damage));
            Check.Equal(0, new Newer.BuoyTable(client.Store).Light.Length);
            Check.Throws<KeyNotFoundException>("\"areas\"", () => Newer.Schema.Areas(client.Store.Catalog!));
        }

        public static void AnOlderClientSendsTheServersDefaults()
        {
            ClientCore client = Meet(Older.Schema.Options(), Newer.Schema.Options());
            var steer = new Older.SteerCommand(client.Store.Catalog!);
            var load = new Older.SteerLoad { Count = 3 };
            Check.Equal(Hex(7, 0, 3, 0, (ushort)9, 2), client.ValuesOf(steer.With(load, 9, Older.SteerStance.Calm)));
            Check.Throws<ArgumentException>(
                "steer.stance is unknown", () => steer.With(load, 9, Older.SteerStance.Unknown));

            client.TrySend(new Older.RowCommand(client.Store).With(Older.RowStroke.Short), 0, out _);
            PendingInput input = client.PendingInputs[0];
            Check.Equal((1, 1), (input.Get<byte>("effort"), input.Get<int>("stroke")));
            Check.Equal(Older.RowStroke.Short, Older.RowInput.From(input)!.Value.Stroke);
        }

        public static void ANewerClientSendsWhatAnOlderServerHasOrFailsByName()
        {
            ClientCore client = Meet(Newer.Schema.Options(), Older.Schema.Options());
            var (steer, dance) = (new Newer.SteerCommand(client.Store), new Newer.DanceCommand(client.Store.Catalog!));
            CommandBuilder Steer(ushort speed, Newer.SteerStance stance) =>
                steer.With(1, new Newer.SteerLoad { Brand = "salt", Count = 3 }, "go", speed, stance);
            Check.Equal(Hex(3, 255, 0), client.ValuesOf(Steer(255, Newer.SteerStance.Calm)));
            Check.Throws<ArgumentException>("steer.speed is out of range", () => Steer(256, Newer.SteerStance.Calm));
            Check.Throws<ArgumentException>("steer.stance is \"fleeing\"", () => Steer(1, Newer.SteerStance.Fleeing));
            Check.That(steer.Exists && !dance.Exists);
            Check.Throws<KeyNotFoundException>("no command \"dance\"", () => dance.With());
        }

        public static void ViewsFollowAServerThatIsUpdatedUnderThem()
        {
            var client = new ClientCore(Older.Schema.Options());
            var (ships, steer) = (new Older.ShipTable(client.Store), new Older.SteerCommand(client.Store));
            Check.That(ships.Hull.IsEmpty && !steer.Exists);
            Greet(client, Older.Schema.Options());
            client.Take(Frame(Tagged(Enters, OlderShip(client, 5))));
            Check.That(ships.Hull == ships.Table.Column<ushort>("hull"), "an unchanged column is copied");
            Check.Equal(Hex(0, 1, 0), client.ValuesOf(steer.With(default, 1, default)));

            client.Receive(Close(CloseReason.Shutdown), 0);
            Greet(client, Newer.Schema.Options());
            client.Take(Frame(Tagged(Enters, NewerShip(client, 5))));
            Check.Equal(300, ships.Hull[0]);
            Check.Equal(Hex(7, 0, 0, 0, (ushort)1, 2), client.ValuesOf(steer.With(default, 1, default)));
        }

        public static void ViewsAndUnsettledCommandsFollowASessionThatMoves()
        {
            ClientOptions options = Older.Schema.Options();
            options.Timeline = true;
            ClientCore client = Meet(options, Older.Schema.Options());
            var (ships, steer) = (new Older.ShipTable(client.Timeline.Store), new Older.SteerCommand(client.Store));
            var told = new List<(long, int)>();
            client.Timeline.FrameApplied += store => told.Add((store.Tick, ships.Hull.Length));
            client.Take(Frame(Tagged(Enters, OlderShip(client, 5))));
            client.ValuesOf(steer.With(default, 1, default));

            client.LinkLost(0);
            client.LinkOpened(0);
            client.Take(WelcomeOf(Newer.Schema.Options(), moved: true));
            string values = Hex(7, 0, 0, 0, (ushort)1, 2);
            int index = client.Store.Catalog!.Command("steer").Index;
            Check.Equal(Hex(3, 1, 0, 0, 100, 0, index) + values, client.Sent(0).Last());
            Check.Equal(values, client.ValuesOf(steer.With(default, 1, default)));
            client.Take(FirstFrame(client, Tagged(Enters, NewerShip(client, 5))));
            client.PollTimeline(1);
            Check.Same(new[] { (101L, 0), (102L, 1), (0L, 0), (101L, 1) }, told);
            Check.Equal(300, ships.Hull[0]);
        }

        public static void OnlyWhatCannotBeBridgedFailsTheHandshake()
        {
            byte[] u8 = Tagged(2), text = Tagged(21, 8);
            byte[] List(int cap) => Tagged(23, cap, u8);
            byte[] Array(int length) => Tagged(30, length, u8);
            byte[] Ship(byte[] type, int audience = 0, int position = 2) =>
                Tagged(3, "ship", position, 0, 1, "hull", audience, type);
            byte[] Go(int flags, params object[] fields) => Tagged(5, "go", 1.0, Join(fields), flags);
            byte[] Load(byte[] extra) => Go(0, 1, "load", 0, Tagged(28, 2, "a", u8, "b", extra));
            byte[] plainLoad = Go(0, 1, "load", 0, Tagged(28, 1, "a", u8));
            (byte[] Mine, byte[] Theirs, string? Obstacle)[] pairs =
            {
                (Ship(u8), Ship(text), "archetype ship.hull is u8 here, and string on the server"),
                (Ship(u8), Ship(Tagged(13)), "u8 here, and f32"),
                (Ship(Tagged(14)), Ship(Tagged(16, 8)), "f64 here, and angle"),
                (Ship(Tagged(22, 8)), Ship(List(8)), "bytes here, and list of u8"),
                (Ship(Array(3)), Ship(Array(4)), "array of 3 u8 here, and array of 4 u8"),
                (Ship(List(2)), Ship(Array(3)), "list of u8 (cap 2) here"),
                (Ship(Array(3)), Ship(List(2)), "list of u8 (cap 2) on the server"),
                (Ship(Tagged(31, 4, u8, u8)), Ship(Tagged(31, 4, text, u8)), "map from string to u8"),
                (Ship(Tagged(28, 1, "a", u8)), Ship(Tagged(28, 1, "a", text)), "struct { a: string }"),
                (Ship(u8), Ship(u8, position: 0), "ship is positioned here, and positionless"),
                (Go(0, 0), Go(1, 0), "command go is no input here, and an input"),
                (Go(0, 0), Go(0, 1, "far", 0, u8), "go.far is missing here, and u8 with no default"),
                (plainLoad, Load(u8), "go.load is struct { a: u8 } here"),
                (Tagged(7, "hit", 0, 1, "by", 0, u8), Tagged(7, "hit", 0, 1, "by", 0, text), "event hit.by"),
                (Ship(u8), Ship(text, audience: 3), null),
                (Ship(u8), Ship(Tagged(11, 64), position: 1), null),
                (Ship(Array(3)), Ship(Tagged(29, List(3))), null),
                (Ship(Tagged(19, Tagged(12))), Ship(Tagged(27, Tagged(13)), audience: 128), null),
                (plainLoad, Load(Tagged(29, text)), null),
                (Load(u8), plainLoad, null),
            };
            foreach ((byte[] mine, byte[] theirs, string? obstacle) in pairs)
            {
                ClientCore client = Welcomed(Welcomed(null, mine).Store.Catalog!, theirs);
                Check.Equal(obstacle == null ? null : DisconnectCause.SchemaMismatch, client.LastDisconnect?.Cause);
                if (obstacle == null) continue;
                Check.Contains(obstacle, client.LastDisconnect!.Message);
                Check.Equal(ClientState.Stopped, client.State);
            }

            Store unbridged = Welcomed(null, Ship(text)).Store;
            Check.Throws<InvalidOperationException>("ship.hull is u16 here", () => new Older.ShipTable(unbridged));
        }

        private static ClientCore Welcomed(Catalog? builtFor, byte[] section)
        {
            var client = new ClientCore(new ClientOptions { BuiltFor = builtFor });
            client.LinkOpened(0);
            client.Receive(Welcome(sections: Join(Tagged(1, 10, 5, 5, 8), section)), 0);
            return client;
        }

        // Its ammo, crew, flag, glow, hold, hull, moods, pilot, side and stance.
        private static byte[] OlderShip(ClientCore client, int id) =>
            Enter(client, "ship", id, 12, Join(1, 1, 2), "red", 0.5f, Join(1, 9, 1), ushort.MaxValue, 0, 4, Side, 0);

        // Its aft, crew, glow, hold, hull, moods, pilot, side and stance.
        private static byte[] NewerShip(ClientCore client, int id) => Enter(
            client, "ship", id, 1, Join(2, 0, 1, 2, 2), 0.5, Join(1, "salt", (ushort)9), Join(44, 1, 0, 0),
            Join(2, 0, 2), Join(1, 4), Side, 2);
    }
}
