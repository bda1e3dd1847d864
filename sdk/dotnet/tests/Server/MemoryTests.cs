using System;
using System.Collections;
using System.Collections.Generic;
using Kenning.Client.Tests;
using Kenning.Generated.Server;
using Kenning.Server.Binding;
using static Kenning.Server.Tests.Game;

namespace Kenning.Server.Tests
{
    /// <summary>Code with no <c>unsafe</c> in it cannot reach memory that is freed, or is not its own.</summary>
    internal static class MemoryTests
    {
        public static void OutgoingBytesOutliveTheirServer()
        {
            using var game = new Game();
            game.Greet();
            game.Server.Admit(game.Expect(ServerEventKind.Greeted).Greeting, "everything");
            game.Server.Tick(TimeSpan.Zero);
            Outbox outbox = game.Server.Outgoing();
            Check.That(outbox.MoveNext() && outbox.Current.Bytes.Length > 16);
            ReadOnlySpan<byte> kept = outbox.Current.Bytes;
            byte[] before = kept.ToArray();
            game.Server.Dispose();
            Check.That(kept.SequenceEqual(before), "the bytes changed");
        }

        public static void AMapMayCallTheServerWhileItIsWritten()
        {
            using var game = new Game(AwkwardWorld);
            GameServer server = game.Server;
            RealmId space = server.Realm("space");
            Entity other = server.Spawn(space, At(1, 1), new EveryEntity { U32 = 7 });
            Entity voyager = server.Spawn(space, At(1, 1), new VoyagerEntity
            {
                Marks = new VoyagerMarks[2],
                Purse = new LazyPurse(() => server.Get(other, EveryEntity.U32Field)),
                Slots = new ushort[3],
            });
            Check.Equal(7u, server.Get(voyager, VoyagerEntity.PurseField)["gold"]);
        }

        public static void AColumnIsNotReadPastItsSpan()
        {
            using var game = new Game();
            Entity[] units = { game.Spawn(1, 1) };
            var narrow = new Field<byte>(
                Convert.ToUInt64(game.Join().Store.Catalog!.Hash, 16), "Unit", "mood",
                Shape.Enum(index => (byte)index, mood => mood));
            Fails(ServerError.Argument, "stride", () => game.Server.SetMany<byte>(narrow, units, new byte[1]));
        }

        public static void AGreetingIsStaleOnAnotherServer()
        {
            using Game first = new Game(), second = new Game();
            first.Greet("friend");
            second.Greet("foe");
            Greeting friend = first.Expect(ServerEventKind.Greeted).Greeting;
            second.Expect(ServerEventKind.Greeted);
            Fails(ServerError.Stale, "greeting", () => second.Server.Admit(friend, "everything"));
        }

        private sealed class LazyPurse : IReadOnlyDictionary<string, uint>
        {
            private readonly Func<uint> gold;

            public LazyPurse(Func<uint> gold) => this.gold = gold;

            public int Count => 1;

            public IEnumerable<string> Keys => throw new NotSupportedException();

            public IEnumerable<uint> Values => throw new NotSupportedException();

            public uint this[string key] => throw new NotSupportedException();

            public bool ContainsKey(string key) => throw new NotSupportedException();

            public bool TryGetValue(string key, out uint value) => throw new NotSupportedException();

            public IEnumerator<KeyValuePair<string, uint>> GetEnumerator()
            {
                yield return new KeyValuePair<string, uint>("gold", gold());
            }

            IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();
        }
    }
}
