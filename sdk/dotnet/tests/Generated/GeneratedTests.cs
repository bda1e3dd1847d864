using System;
using System.IO;
using System.Linq;
using Awkward;
using static Kenning.Client.Tests.Server;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    /// <summary>Runs what <c>kenning codegen</c> wrote against the Welcome of a real server of that world.</summary>
    internal static class GeneratedTests
    {
        public static void EveryTypeGoesOutInACommandAndComesBackInATableAndAnEvent()
        {
            ClientCore client = Welcomed();
            Store store = client.Store;
            CommandBuilder every = new EveryCommand(store.Catalog!).With(
                angle: Math.PI, ball: new Ball(2, new Vec3(1, 2, 0), 3), blobs: new ReadOnlyMemory<byte>[] { Join(4) },
                @bool: true, box: new Box(3, default, new Vec3(5, 6, 7)), bytes: Join(8), @enum: EveryEnum_3.Angry,
                f16: 0.5f, f32: 1.5f, f64: 0.1, i16: short.MinValue, i32: int.MinValue, i64: long.MinValue, i8: -9,
                moods: new[] { EveryMoods_3.Angry }, pets: new[] { new Reference(10) }, quantized: 255,
                quat: new Quat(0, 0, 0, 1), @ref: new Reference(11), @short: -12, @string: "é", u16: ushort.MaxValue,
                u32: uint.MaxValue, u64: ulong.MaxValue, u8: 13, vec2: new Vec2(14, 15), vec3: new Vec3(16, 17, 18));
            Check.That(client.TrySend(every, 0, out _));
            const int HeaderBytes = 7;
            byte[] values = Unhex(client.Sent(0).Single()).Skip(HeaderBytes).ToArray();
            byte[] enter = Join(5, 2, 10, new byte[5], values);
            client.Receive(FirstFrame(client, Tagged(Enters, enter), Tagged(Event, 0, values)), 0);

            var expected = (
                (Math.PI, 3.0, (byte)4, true, 7.0, (byte)8, "Angry", 0.5f, 1.5f, 0.1),
                (short.MinValue, int.MinValue, long.MinValue, (sbyte)-9, 1, 10L, 255.0, 1.0, 11L, -12L, "é"),
                (ushort.MaxValue, uint.MaxValue, ulong.MaxValue, (byte)13, 15.0, 18.0));
            var t = new EveryTable(store);
            Check.Equal(expected, (
                (t.Angle[0], t.Ball[0].Radius, t.Blobs[0].Span[0].Span[0], t.Bool[0], t.Box[0].Max.Z,
                    t.Bytes[0].Span[0], t.Enum[0].ToString(), t.F16[0], t.F32[0], t.F64[0]),
                (t.I16[0], t.I32[0], t.I64[0], t.I8[0], t.Moods[0].Span[0], t.Pets[0].Span[0].Serial, t.Quantized[0],
                    t.Quat[0].W, t.Ref[0].Serial, t.Short[0], t.String[0]),
                (t.U16[0], t.U32[0], t.U64[0], t.U8[0], t.Vec2[0].Y, t.Vec3[0].Z)));
            EveryEvent e = EveryEvent.From(store.Events[0])!.Value;
            Check.Equal(expected, (
                (e.Angle, e.Ball.Radius, e.Blobs.Span[0].Span[0], e.Bool, e.Box.Max.Z,
                    e.Bytes.Span[0], e.Enum.ToString(), e.F16, e.F32, e.F64),
                (e.I16, e.I32, e.I64, e.I8, e.Moods.Span[0], e.Pets.Span[0].Serial, e.Quantized,
                    e.Quat.W, e.Ref.Serial, e.Short, e.String),
                (e.U16, e.U32, e.U64, e.U8, e.Vec2.Y, e.Vec3.Z)));
            Check.That(NoFieldsEvent.From(store.Events[0]) == null);
        }

        public static void ASmoothFieldIsDrawnAsAPositionIs()
        {
            ClientCore client = Welcomed();
            byte[] enter = Join(5, 3, 10, Bits((256, 16), (512, 16), (0, 1)), new byte[1 + 4 + 8 + 12 + 8 + 12]);
            client.Receive(FirstFrame(client, Tagged(Enters, enter)), 0);
            client.Receive(Records(Bits((6, 7), (0, 2), (63, 6)), 64, 2f, 4.0, 0f, 0f, 0.5f, 6f, 8f, 1f, 3f, 5f), 0);

            var smooth = new SmoothTable(client.Store);
            double tick = client.Store.Tick - 0.5;
            Check.Equal(new Quat(0, 0, 0.8, 0.6), smooth.Quat[0]);
            Check.Equal(new Vec3(1, 2, 0), smooth.DrawnPosition(0, tick));
            Check.Equal(
                (Math.PI / 4, 1f, 2.0, new Vec2(3, 4), new Vec3(0.5, 1.5, 2.5)),
                (smooth.DrawnAngle(0, tick), smooth.DrawnF32(0, tick), smooth.DrawnF64(0, tick),
                    smooth.DrawnVec2(0, tick), smooth.DrawnVec3(0, tick)));
            Check.Near(Math.Sqrt(0.8), smooth.DrawnQuat(0, tick).W);
        }

        public static void ATeamFieldIsNullWhileItIsAbsent()
        {
            ClientCore client = Welcomed();
            var units = new UnitTable(client.Store);
            (byte?, string?, int?, UnitStance?) Read() =>
                (units.Ammo(0), units.Orders(0), units.Route(0)?.Length, units.Stance(0));
            byte[] enter = Join(5, units.Table.Archetype.Index, 10, new byte[2 + 2], 2, 0, 0, 0);
            client.Receive(FirstFrame(client, Tagged(Enters, enter)), 0);
            Check.Equal(2u, units.Side[0]);
            Check.Equal((null, null, null, null), Read());

            client.Receive(Frame(Tagged(Team, 5, 0b1111, 0, "hold", Sized(), 1)), 0);
            Check.Equal(((byte)0, "hold", 0, UnitStance.Angry), Read());
            Check.That(units.Table.Changed(0, UnitTable.AmmoField));

            client.Receive(Frame(Tagged(Team, 5, 0)), 0);
            Check.Equal((null, null, null, null), Read());
        }

        public static void RenamedViewsStandForTheirOwnDeclarations()
        {
            ClientCore client = Welcomed();
            client.Receive(FirstFrame(client, Tagged(Owner, 0, 1, 9, 6, 0, 0, 1, ulong.MaxValue)), 0);
            Store store = client.Store;
            Check.Equal(ulong.MaxValue, OwnedEntity_2.From(store.Owned[0])?.Gold);
            Check.That(OwnedClassA.From(store.Owned[0]) == null);
            Check.Equal("schema", Schema.Schema_2(store.Catalog!).Name);
            Check.Equal("__proto__", new ProtoTable(store).Table.Archetype.Name);
            Check.Equal("hitPoints", ClassATable.HitPointsField_3);
        }

        public static void TheGeneratedCatalogIsTheServers() =>
            Check.Same(Welcomed().Store.Catalog!.Save(), Schema.Options().BuiltFor!.Save());

        public static void AnotherCatalogIsRefusedIfTheHashIsExpected()
        {
            var client = new ClientCore(new ClientOptions { ExpectedCatalogHash = Schema.CatalogHash });
            client.LinkOpened(0);
            client.Receive(Welcome(), 0);
            Check.Equal(ClientState.Stopped, client.State);
            Check.Contains(Schema.CatalogHash, client.LastDisconnect!.Message);
        }

        private static ClientCore Welcomed()
        {
            var client = new ClientCore(Schema.Options());
            client.LinkOpened(0);
            client.TakeOutgoing(0);
            string[] lines = File.ReadAllLines(Repository.Find("crates/kenning-cli/tests/worlds/welcome.hex"));
            client.Receive(Unhex(string.Concat(lines)), 0);
            return client;
        }
    }
}
