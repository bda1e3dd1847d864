using System;
using System.Linq;
using System.Numerics;
using Kenning.Client;
using Kenning.Client.Tests;
using Meadow.Served;
using static Kenning.Server.Tests.Game;

namespace Kenning.Server.Tests
{
    internal static class EntityTests
    {
        public static void ColumnsAreWrittenFromSpans()
        {
            using var game = new Game();
            (GameServer server, Player player) = (game.Server, game.Join());
            Entity[] units = Enumerable.Range(0, 3).Select(_ => game.Spawn(100, 100)).ToArray();
            Entity[] last = { units[2] };
            server.SetPositions(units, new[] { new Vector2(90, 91), new Vector2(92, 93), new Vector2(94, 95) });
            server.SetMany(UnitEntity.HealthField, new Rows(units, stackalloc[] { 2 }), new byte[] { 1, 2, 3 });
            server.SetMany(UnitEntity.MoodField, units.AsSpan(1), new[] { UnitMood.Angry, UnitMood.Calm });
            server.SetMany(UnitEntity.KarmaField, new Rows(units, default), new long[] { 1, 2, 3 });
            game.Tick();
            var seen = new Meadow.Seen.UnitTable(player.Store);
            game.CheckSeenAt(player, units[1], 92, 93);
            Check.Same(new byte[] { 0, 0, 3 }, units.Select(it => seen.Health[game.Row(player, it)]));
            Check.Equal(Meadow.Seen.UnitMood.Angry, seen.Mood[game.Row(player, units[1])]);
            Check.Equal(0, server.Get(units[0], UnitEntity.KarmaField));

            void Has<T>(T expected, Field<T> field) => Check.Equal(expected, server.Get(units[2], field));
            void Takes<T>(T value, Field<T> field) where T : unmanaged
            {
                server.SetMany(field, last, new[] { value });
                Has(value, field);
            }

            Takes(true, UnitEntity.AwakeField);
            Takes(long.MinValue, UnitEntity.KarmaField);
            Takes(uint.MaxValue, UnitEntity.MaskField);
            Takes(Math.PI, UnitEntity.YawField);
            Takes(units[0], UnitEntity.PetField);
            Takes(new Vec2(1, 2), UnitEntity.AimField);
            Takes(new Vec3(1, 2, 3), UnitEntity.WindField);
            Takes(new Quat(1, 2, 3, 4), UnitEntity.SpinField);
            server.SetMany(UnitEntity.YawField, last, new[] { MathF.PI / 2 });
            server.SetMany(UnitEntity.AimField, last, new[] { new Vector2(5, 6) });
            server.SetMany(UnitEntity.WindField, last, new[] { new Vector3(5, 6, 7) });
            server.SetMany(UnitEntity.SpinField, last, new[] { new Quaternion(5, 6, 7, 8) });
            Has(Math.PI / 2, UnitEntity.YawField);
            Has(new Vec2(5, 6), UnitEntity.AimField);
            Has(new Vec3(5, 6, 7), UnitEntity.WindField);
            Has(new Quat(5, 6, 7, 8), UnitEntity.SpinField);
            server.SetPositions(last, new[] { new Vector3(1, 2, 0) });
            Check.Equal((game.Field, At(1, 2)), server.Position(units[2]));
            server.SetPositions(last, new[] { new Vec2(3, 4) });
            Check.Equal((game.Field, At(3, 4)), server.Position(units[2]));
            server.SetPositions(last, new[] { At(5, 6) });
            Check.Equal((game.Field, At(5, 6)), server.Position(units[2]));
        }

        public static void MistakesThrowAndNameTheirCause()
        {
            using var game = new Game();
            GameServer server = game.Server;
            Entity[] units = { game.Spawn(1, 1), game.Spawn(1, 1) };
            Fails(ServerError.Argument, "2 entities and 1 values", () => server.SetPositions(units, new Vec3[1]));
            Fails(ServerError.Index, "past", () => server.SetPositions(new Rows(units, new[] { -1 }), new Vec3[2]));
            Fails(ServerError.Value, "\"name\"", () => server.Set(units[0], UnitEntity.NameField, "far too long"));
            Fails(ServerError.Value, "\"mood\"", () => server.Set(units[0], UnitEntity.MoodField, (UnitMood)(-1)));
            Fails(ServerError.Value, "NaN", () => server.SetPosition(units[0], At(double.NaN, 0)));
            Fails(ServerError.NotFound, "field\ufffd", () => server.Realm("field\0"));
            Fails(ServerError.Argument, "route", () => server.Emit(default, default(ShoutEvent)));
            Fails(ServerError.Declaration, "world:1: tick_hz", () => new GameServer("tick_hz = 0").Dispose());
            Check.Throws<ArgumentNullException>("null", () => server.Realm(null!));

            server.Despawn(units[0]);
            Check.That(!server.IsAlive(units[0]) && server.IsAlive(units[1]));
            Fails(ServerError.Stale, "despawned", () => server.Position(units[0]));
            Fails(ServerError.Stale, "1 of", () => server.SetMany(UnitEntity.HealthField, units, new byte[] { 5, 6 }));
            Check.Equal(6, server.Get(units[1], UnitEntity.HealthField));
            server.Dispose();
            Fails(ServerError.Stale, "freed", () => server.Tick(default));
        }

        public static void EntitiesMoveAndAttach()
        {
            using var game = new Game();
            (GameServer server, Player player) = (game.Server, game.Join());
            (Entity ship, Entity rider, Entity tower) = (game.Spawn(1, 1), game.Spawn(2, 2), game.Spawn(600, 100));
            Entity turret = server.SpawnChild(ship, At(2, 0), default(UnitEntity));
            server.Set(ship, UnitEntity.YawField, Math.PI / 2);
            server.Teleport(ship, At(100, 100));
            server.Attach(rider, ship, At(0, 3));
            server.SetWideRadius(tower, 600);
            game.Tick(10);
            game.CheckSeenAt(player, turret, 100, 102);
            game.CheckSeenAt(player, rider, 97, 100);
            Check.That(game.Holds(player, tower) && server.Parent(rider) == ship);
            Pose pose = server.Pose(turret)!.Value;
            Check.Near(Math.Sqrt(0.5), pose.Rotation.Z);
            Check.Near(2, pose.Turn(At(2, 0)).Y);
            Check.Near(3, pose.OffsetOf(pose.Place(At(3, 0))).X);

            server.Detach(rider);
            var listed = new Entity[2];
            Check.That(server.Offset(rider) == null && server.Children(ship, listed) == 1 && listed[0] == turret);
            server.AttachInPlace(rider, ship);
            Check.Near(3, server.Offset(rider)!.Value.Y);
            server.SetVelocity(ship, At(2, 0));
            game.Tick(11);
            game.CheckSeenAt(player, ship, 101, 100);
            Check.Equal(4, server.Entities(listed));
            Check.That(server.Position(server.Spawn(new ItemEntity { Seller = 1 })) == null);
        }

        public static void RealmsComeAndGoAndHaveWalls()
        {
            using var game = new Game();
            (GameServer server, Player player) = (game.Server, game.Join());
            Entity ours = server.Spawn(game.Field, At(100, 100), new ScoutEntity { Side = 1 });
            Entity theirs = server.Spawn(game.Field, At(124, 100), new ScoutEntity { Side = 2 });
            server.SetMask(player.Session, 1);
            game.Tick(3);
            Check.That(game.Holds(player, theirs));
            server.SetWalls(game.Field, new Vec2(110, 60), new Vec2(114, 140), true);
            game.Tick(3);
            Check.That(!game.Holds(player, theirs));

            RealmId cave = server.AddRealm("cave", "min = [0, 0]\nmax = [64, 64]\ncell = 32");
            server.Follow(player.Session, ours);
            server.MoveToRealm(ours, cave, At(5, 6));
            game.Tick();
            Check.That(player.Store.Realm!.Id == cave.Bits && server.RealmOf(player.Session) == cave);
            Check.That(server.RealmName(cave) == "cave" && server.RealmsToStep(default) == 2);
            Check.That(server.EntitiesIn(cave, default) == 1 && server.SessionsIn(game.Field, default) == 0);
            server.RemoveRealm(cave);
            Check.Equal(cave, game.Expect(ServerEventKind.RealmClosed).Realm);
            server.EnterRealm(player.Session, game.Field);
            game.Tick();
            Check.Equal(game.Field.Bits, player.Store.Realm!.Id);
        }
    }
}
