using System.Collections.Generic;
using System.Linq;
using System.Text;
using static Kenning.Client.Tests.Wire;

namespace Kenning.Client.Tests
{
    /// <summary>A small world's catalog, and the messages that its server and clients would send.</summary>
    internal static class World
    {
        public const int Updates = 2, Leaves = 3, Enters = 4, Owner = 6, Event = 7, Refused = 9, Answer = 10;
        public const int Group = 11, Tiles = 12, OwnerStep = 13, Motions = 14, OwnerState = 15, Team = 16, Lit = 17;
        public const int Parents = 18;

        public static readonly byte[] Hash = { 1, 2, 3, 4, 5, 6, 7, 0xab };

        // 10 ticks a second; 5 requests a second, 5 deep.
        public static readonly byte[] Sections = Join(
            Tagged(1, 10, 5, 5, 8),
            Tagged(3, "listing", 0, 0, 1, "seller", 0, Tagged(5)),
            Tagged(
                3, "ship", 2, 1, 7,
                "name", 1, Tagged(21, 16),
                "hull", 0, Tagged(3),
                "fuel", 2, Tagged(13),
                "stance", 0, Tagged(20, 2, "calm", "hostile"),
                "cargo", 0, Tagged(23, 8, Tagged(2)),
                "target", 0, Tagged(24),
                "secret", 3, Tagged(2)),
            Tagged(
                3, "shot", 2, 0, 6,
                "heading", 128, Tagged(16, 8),
                "glow", 128, Tagged(13),
                "aim", 128, Tagged(17, Tagged(13)),
                "size", 128, Tagged(18, Tagged(13)),
                "facing", 128, Tagged(27, Tagged(13)),
                "charge", 0, Tagged(13)),
            Tagged(5, "steer", 20.0, 2, "to", 0, Tagged(17, Tagged(13)), "note", 0, Tagged(21, Var(9000))),
            Tagged(5, "trim", 20.0, 2, "flaps", 0, Tagged(15, 0.0, 0.1, 8), "weights", 0, Tagged(23, 2, Tagged(12))),
            Tagged(7, "hit", 1, 1, "damage", 0, Tagged(3)),
            Tagged(9, "sellers", 1, 2, 1, 0, 0),
            Tagged(13, "player"));

        // The same, and two inputs.
        public static readonly byte[] SectionsWithInputs = Join(
            Sections,
            Tagged(5, "walk", 20.0, 2, "by", 0, Tagged(17, Tagged(13)), "effort", 0, Tagged(15, 0.0, 3.0, 2), 1),
            Tagged(5, "cast", 20.0, 2, "word", 0, Tagged(21, Var(200)), "runes", 0, Tagged(23, 4, Tagged(2)), 1));

        // Another world of three archetypes, the last of which has team fields.
        public static readonly byte[] SectionsWithUnits = Join(
            Tagged(1, 10, 5, 5, 8),
            Tagged(3, "rock", 0, 0, 0),
            Tagged(3, "tree", 0, 0, 0),
            Tagged(
                3, "unit", 0, 0, 4,
                "health", 0, Tagged(2),
                "ammo", 4, Tagged(2),
                "gold", 2, Tagged(2),
                "route", 4, Tagged(22, 8)),
            Tagged(13, "player"));

        /// <summary>Opens a reset: a flat realm of 16 bits whose quantum and step are 1, and a Sphere.</summary>
        public static readonly byte[] RealmAndView = Join(
            Tagged(1, 2, 1, 0, 0, 16, 0.0, 0.0, 65536.0, 65536.0, 64.0, 1, 1, 1), Tagged(5, 1, 2, 192.0, 208.0, 0, 1));

        public static byte[] Token(int number) => Enumerable.Repeat((byte)number, 16).ToArray();

        public static byte[] Welcome(
            bool resumed = false, bool withCatalog = true, int token = 1, int nextCommand = 1, int nextRequest = 1,
            byte[]? sections = null) =>
            Sized(
                1, 2, 0, resumed ? 1 : 0, 100, Hash, withCatalog ? Sized(sections ?? Sections) : Sized(),
                Sized(Token(token)), Var(60_000), Var(8192), Var(1 << 26), Var(nextCommand), Var(nextRequest));

        public static byte[] Reset(params object[] blocks) => Sized(128 + 1 + 2 + 16, 1, 0, RealmAndView, Join(blocks));

        public static byte[] Frame(params object[] blocks) => Sized(128 + 2 + 16, 0, Join(blocks));

        /// <summary>A frame of nothing but update records.</summary>
        public static byte[] Records(params object[] records) => Sized(128 + 2, Join(records));

        public static byte[] Heartbeat(int ticks) => Sized(6, Var(ticks));

        /// <summary>The Datagrams message, for the tick of the reset that opens a link.</summary>
        public static byte[] Base() => Sized(7, 101);

        /// <summary>A tick's only datagram, after one for each tick since the base.</summary>
        public static byte[] Datagram(int tick, int frameTick, params object[] blocks) =>
            Join(101, Var(tick - 101), Var(tick - 102), Var(tick - frameTick), 0, 7, Join(blocks));

        /// <summary>A motion record that gives a shot another motion and glow.</summary>
        public static byte[] ShotMotion(long id, int x, int speed, float glow) => Join(
            Bits(new (long, int)[] { Id(id), (1, 1), (0b1110, 4), (0, 1) }
                .Concat(Segment(x, 0, speed * 256, 0)).Append((0b00010, 5)).ToArray()),
            glow);

        public static byte[] Close(CloseReason reason, int code = 0, string why = "") =>
            Sized(3, (int)reason, Var(code), why);

        /// <summary>An enter record of a hostile ship at (1000, 2000), whose serial is its id + 1.</summary>
        public static byte[] Ship(long id, int hull = 100) => Join(
            Var(id), 1, Var(id + 1), Bits((1000, 16), (2000, 16), (0, 1)), "Petrel", (ushort)hull, 1, Sized(7, 8), 0);

        /// <summary>An update record that leaves the motion, with a bit for hull, stance, cargo and target.</summary>
        public static byte[] ShipUpdate(long id, int marks, params object[] values) =>
            Join(Bits(Id(id), (0, 2), (1, 1), (marks, 4)), Join(values));

        public static byte[] HullUpdate(long id, int hull) => ShipUpdate(id, 1, (ushort)hull);

        /// <summary>An enter record of a unit whose health is 100.</summary>
        public static byte[] Unit(long id) => Join(Var(id), 2, 100);

        /// <summary>An enter record of a shot at (x, 0) that goes this far in a tick. Its fields are 0.</summary>
        public static byte[] Shot(long id, int x, int speed) =>
            Join(Var(id), 2, Bits(Segment(x, 0, speed * 256, 0)), new byte[1 + 4 + 8 + 12 + 12 + 4]);

        /// <summary>An update record that gives a shot another motion.</summary>
        public static byte[] ShotTurn(long id, int x, int speed) =>
            Bits(Turn(id, x, 0, speed * 256, 0).Append((0, 6)).ToArray());

        /// <summary>An update record of all of a shot's fields. The turn is about z, by 4 × atan(spin).</summary>
        public static byte[] ShotUpdate(long id, int heading, float all, float spin) =>
            Join(Bits(Id(id), (0, 2), (0b111111, 6)), heading, all, all, -all, all, all, -all, 0f, 0f, spin, all);

        /// <summary>The bits of an update record up to its marks, with a full motion.</summary>
        public static (long, int)[] Turn(long id, int x, int y, int xParts, int yParts) =>
            new (long, int)[] { Id(id), (0b1110, 4), (0, 1) }.Concat(Segment(x, y, xParts, yParts)).ToArray();

        public static string Hello(bool cached = false, int token = 0, int tick = 0) =>
            Hex(
                1,
                Encoding.ASCII.GetBytes("KENN"),
                2,
                0,
                "",
                "",
                cached ? Sized(Hash) : Sized(),
                token > 0 ? Sized(Token(token)) : Sized(),
                tick);

        public static string Ack(int tick, int waitedMilliseconds = 0) =>
            Hex(2, 1, Var(tick), 0, 0, Var(waitedMilliseconds * 10));

        public static string Subscribe(int sequence, int key) => Hex(4, sequence, 1, 0, key);

        public static CommandBuilder Steer(Store store, string note = "go") =>
            new CommandBuilder(store.Catalog!.Command("steer")).Vec2(new Vec2(1, 2)).String(note);

        public static CommandBuilder Walk(Store store, double x = 1, double effort = 1) =>
            new CommandBuilder(store.Catalog!.Command("walk")).Vec2(new Vec2(x, 0)).Float(effort);

        /// <summary>An Owner block of a catalog with inputs, with a ship at (x, 0).</summary>
        public static byte[] Owning(int lastInput, float x) =>
            Tagged(Owner, 0, Var(lastInput), 0, 1, 1, 1, 0, 2, x, 0f, 1, 0.5f);

        /// <summary>The state after a <c>walk</c>.</summary>
        public static Vec3 Walked(Vec3 at, PendingInput input) =>
            new Vec3(at.X + input.Get<Vec2>("by").X * input.Get<double>("effort"), at.Y, 0);

        public static SetDef Sellers(Store store) => store.Catalog!.Set("sellers");

        /// <summary>
        /// A client that was welcomed at time 0 and has applied a reset, of tick 101, with these blocks.
        /// </summary>
        public static ClientCore Opened(params object[] blocks) => Opened(new ClientOptions(), blocks);

        public static ClientCore Opened(ClientOptions options, params object[] blocks) =>
            Open(options, Sections, blocks);

        /// <summary>The same in the world with inputs, where it owns a ship at (0, 0).</summary>
        public static ClientCore OpenedWithInputs() => Open(new ClientOptions(), SectionsWithInputs, Owning(0, 0));

        public static ClientCore OpenedWithUnits(ClientOptions options, params object[] blocks) =>
            Open(options, SectionsWithUnits, blocks);

        public static string[] Sent(this ClientCore client, double now) =>
            Bodies(client.TakeOutgoing(now).ToArray()).Select(body => Hex(body)).ToArray();

        public static string[] SentDatagrams(this ClientCore client, double now)
        {
            var sent = new List<string>();
            for (byte[] next; (next = client.TakeDatagram(now).ToArray()).Length > 0;) sent.Add(Hex(next));
            return sent.ToArray();
        }

        public static ClientCore Open(ClientOptions options, byte[] sections, params object[] blocks)
        {
            var client = new ClientCore(options);
            client.LinkOpened(0);
            client.Receive(Join(Welcome(sections: sections), Reset(blocks)), 0);
            Check.That(client.State == ClientState.Open, $"{client.LastDisconnect}");
            client.TakeOutgoing(0);
            return client;
        }

        public static (long, int)[] Segment(int x, int y, int xParts, int yParts) =>
            new (long, int)[] { (x, 16), (y, 16), (1, 1), (15, 5), (xParts, 16), (yParts, 16), (1, 1) };

        private static (long, int) Id(long id) => id < 127 ? (id + 1, 7) : (id << 7, 7 + 29);
    }
}
