using System;
using System.Collections.Generic;
using System.Linq;
using Kenning.Client;
using Kenning.Client.Tests;
using Kenning.Generated.Server;
using static Kenning.Server.Tests.Game;

namespace Kenning.Server.Tests
{
    /// <summary>Generated types, with every type of field and every awkward name.</summary>
    internal static class TypeTests
    {
        private static readonly Box Tall = new Box(3, new Vec3(1, 2, 3), new Vec3(4, 5, 6));
        private static readonly Ball Disc = new Ball(2, At(7, 8), 9);

        public static void EveryTypeReachesAClientAndReadsBack()
        {
            using var game = new Game(AwkwardWorld);
            (GameServer server, Player player) = (game.Server, game.Join("all"));
            Entity pet = server.Spawn(server.Realm("space"), At(1, 1), default(EveryEntity));
            Entity entity = server.Spawn(server.Realm("space"), new Vec3(1, 2, 3), new EveryEntity
            {
                Angle = Math.PI,
                Ball = Disc,
                Blobs = new ReadOnlyMemory<byte>[] { new byte[] { 1, 2 }, default },
                Bool = true,
                Box = Tall,
                Bytes = new byte[] { 0, 255 },
                Enum = EveryEnum.Angry,
                F16 = 0.5f,
                F32 = 0.1f,
                F64 = 0.1,
                I8 = sbyte.MinValue,
                I16 = short.MinValue,
                I32 = int.MinValue,
                I64 = long.MinValue,
                Moods = new[] { EveryMoods.Angry, EveryMoods.Calm },
                Pets = new[] { pet, default },
                Quantized = 17,
                Quat = new Quat(1, 2, 3, 4),
                Ref = pet,
                String = "狼\0🐺",
                U8 = byte.MaxValue,
                U16 = ushort.MaxValue,
                U32 = uint.MaxValue,
                U64 = ulong.MaxValue,
                Vec2 = new Vec2(1, 2),
                Vec3 = new Vec3(3, 4, 5),
            });
            game.Tick();
            var seen = new Awkward.EveryTable(player.Store);
            int row = game.Row(player, entity);
            void Both<T>(T expected, Field<T> field, ReadOnlySpan<T> column)
            {
                Check.Equal(expected, column[row]);
                Check.Equal(expected, server.Get(entity, field));
            }

            Both(Math.PI, EveryEntity.AngleField, seen.Angle);
            Both(Disc, EveryEntity.BallField, seen.Ball);
            Both(true, EveryEntity.BoolField, seen.Bool);
            Both(Tall, EveryEntity.BoxField, seen.Box);
            Both(0.5f, EveryEntity.F16Field, seen.F16);
            Both(0.1f, EveryEntity.F32Field, seen.F32);
            Both(0.1, EveryEntity.F64Field, seen.F64);
            Both(sbyte.MinValue, EveryEntity.I8Field, seen.I8);
            Both(short.MinValue, EveryEntity.I16Field, seen.I16);
            Both(int.MinValue, EveryEntity.I32Field, seen.I32);
            Both(long.MinValue, EveryEntity.I64Field, seen.I64);
            Both(17.0, EveryEntity.QuantizedField, seen.Quantized);
            Both(new Quat(1, 2, 3, 4), EveryEntity.QuatField, seen.Quat);
            Both("狼\0🐺", EveryEntity.StringField, seen.String);
            Both(byte.MaxValue, EveryEntity.U8Field, seen.U8);
            Both(ushort.MaxValue, EveryEntity.U16Field, seen.U16);
            Both(uint.MaxValue, EveryEntity.U32Field, seen.U32);
            Both(ulong.MaxValue, EveryEntity.U64Field, seen.U64);
            Both(new Vec2(1, 2), EveryEntity.Vec2Field, seen.Vec2);
            Both(new Vec3(3, 4, 5), EveryEntity.Vec3Field, seen.Vec3);
            Check.Equal(Awkward.EveryEnum.Angry, seen.Enum[row]);
            Check.Same(new byte[] { 0, 255 }, seen.Bytes[row].ToArray());
            Check.That(player.Store.TryResolve(seen.Ref[row], out EntityRef held) && held.Id == server.NetworkId(pet));
            Check.Same(new[] { pet, default }, server.Get(entity, EveryEntity.PetsField).ToArray());
            Check.Same(new[] { 2, 0 }, server.Get(entity, EveryEntity.BlobsField).ToArray().Select(it => it.Length));
            Check.Equal(EveryMoods.Angry, server.Get(entity, EveryEntity.MoodsField).Span[0]);

            (Box flat, Ball round) = (new Box(2, At(1, 2), At(3, 4)), new Ball(3, new Vec3(1, 2, 3), 4));
            server.Update(entity, new EveryEntity { Box = flat, Ball = round });
            game.Tick();
            Both(flat, EveryEntity.BoxField, seen.Box);
            Both(round, EveryEntity.BallField, seen.Ball);
            Both("", EveryEntity.StringField, seen.String);
        }

        public static void ContainersReadBack()
        {
            using var game = new Game(AwkwardWorld);
            GameServer server = game.Server;
            Entity voyager = server.Spawn(server.Realm("space"), At(1, 1), new VoyagerEntity
            {
                Bag = new[] { new VoyagerBag { Item = 7, Label = "salt" }, default },
                Counts = new SortedDictionary<ulong, sbyte> { [ulong.MaxValue] = -1, [2] = 5 },
                Home = new VoyagerHome { At = new Vec2(1, 2), Kind = VoyagerHomeKind.Hall },
                Marks = new[] { VoyagerMarks.No, VoyagerMarks.Yes },
                Purse = new Dictionary<string, uint> { ["gold"] = 3 },
                Slots = new ushort[3],
            });
            VoyagerBag[] bag = server.Get(voyager, VoyagerEntity.BagField).ToArray();
            Check.Same(new[] { (7, "salt"), (0, null) }, bag.Select(it => ((int)it.Item, it.Label)));
            Check.Equal(-1, server.Get(voyager, VoyagerEntity.CountsField)[ulong.MaxValue]);
            Check.Equal(VoyagerHomeKind.Hall, server.Get(voyager, VoyagerEntity.HomeField).Kind);
            Check.Equal(3u, server.Get(voyager, VoyagerEntity.PurseField)["gold"]);
            Check.That(server.Get(voyager, VoyagerEntity.PetField) == null);
            server.Set(voyager, VoyagerEntity.PetField, voyager);
            Check.Equal(voyager, server.Get(voyager, VoyagerEntity.PetField));

            // It outgrows the arena's first block many times over.
            ReadOnlyMemory<byte>[] grid = Enumerable.Range(0, 200)
                .Select(it => new ReadOnlyMemory<byte>(Enumerable.Repeat((byte)it, 100).ToArray())).ToArray();
            server.Set(voyager, VoyagerEntity.GridField, grid);
            Check.Same(
                grid.SelectMany(it => it.ToArray()),
                server.Get(voyager, VoyagerEntity.GridField).ToArray().SelectMany(it => it.ToArray()));
            Fails(ServerError.Value, "\"slots\"", () => server.Set(voyager, VoyagerEntity.SlotsField, new ushort[2]));
        }

        public static void ACommandIsReadAndAnEventIsSent()
        {
            using var game = new Game(AwkwardWorld);
            Player player = game.Join("all");
            ReceivedCommand command = game.Send(player, new Awkward.StowCommand(player.Store).With(
                bag: new[] { new Awkward.StowBag { Count = 2, Label = "rope" } },
                gear: new Dictionary<Awkward.StowGearKey, ReadOnlyMemory<ushort>>
                {
                    [Awkward.StowGearKey.Hand] = new ushort[] { 4, 5 },
                },
                haste: 9,
                note: null,
                slots: new ushort[] { 1, 2, 3 }));
            Check.That(command.Name == "stow" && !command.TryGet(out EveryCommand _));
            Check.That(command.TryGet(out StowCommand stow));
            Check.That(stow.Haste == 9 && stow.Note == null && stow.Bag.Span[0].Label == "rope");
            Check.Same(new ushort[] { 4, 5 }, stow.Gear[StowGearKey.Hand].ToArray());

            float? y = null;
            player.Client.FrameApplied += store => y = Awkward.VoyageEvent.From(store.Events[0])?.To?.Y;
            game.Server.Emit(Route.Everyone, new VoyageEvent { To = new VoyageTo { X = 1, Y = 2 } });
            game.Tick();
            Check.Equal(2, y);
        }

        public static void AwkwardNamesAreKeptExactly()
        {
            using var game = new Game(AwkwardWorld);
            GameServer server = game.Server;
            Entity entity = server.Spawn(server.Realm("space"), At(1, 1), new ClassAEntity { 体力 = 3, Secret = 4 });
            Check.Equal("*/ class \"A\"\n{ // \\", server.ArchetypeOf(entity));
            Check.Equal(3, server.Get(entity, ClassAEntity.体力Field));
            Check.Equal(4, server.Get(entity, ClassAEntity.SecretField));
        }

        public static void TypesOfAnotherWorldOrArchetypeAreRefused()
        {
            using var game = new Game();
            GameServer server = game.Server;
            Entity scout = server.Spawn(game.Field, At(1, 1), default(Meadow.Served.ScoutEntity));
            Fails(ServerError.Declaration, "codegen", () => server.Spawn(game.Field, At(1, 1), default(UnitEntity)));
            Fails(ServerError.Declaration, "codegen", () => server.Set(scout, UnitEntity.SideField, 1u));
            Fails(ServerError.Argument, "Scout", () => server.Get(scout, Meadow.Served.UnitEntity.BagField));
            Player player = game.Join();
            var buy = new Meadow.Seen.BuyCommand(player.Store);
            ReceivedCommand command = game.Send(player, buy.With(default, default, ""));
            Fails(ServerError.Declaration, "codegen", () => command.TryGet(out EveryCommand _));
        }
    }
}
