using System.Linq;
using static Kenning.Client.Tests.Wire;

namespace Kenning.Client.Tests
{
    /// <summary>What a server would say whose catalog is the one in some generated code.</summary>
    internal static class Server
    {
        public static byte[] WelcomeOf(ClientOptions generated, bool moved = false)
        {
            byte[] saved = generated.BuiltFor!.Save();
            return Sized(
                1, 2, 0, moved ? 3 : 0, 100, saved.Take(8).ToArray(), Sized(saved.Skip(8).SkipLast(8).ToArray()),
                Sized(new byte[16]), Var(60_000), Var(8192), Var(1 << 26), 1, 1);
        }

        /// <summary>A client that such a server has welcomed, and sent a reset with no entities.</summary>
        public static ClientCore Meet(ClientOptions options, ClientOptions server)
        {
            var client = new ClientCore(options);
            Greet(client, server);
            return client;
        }

        public static void Greet(ClientCore client, ClientOptions server)
        {
            client.LinkOpened(0);
            client.Receive(WelcomeOf(server), 0);
            Check.That(client.HasSession, $"{client.LastDisconnect}");
            client.Take(FirstFrame(client));
            client.TakeOutgoing(0);
        }

        /// <summary>A reset into a flat realm of 16 bits, with a step for each archetype.</summary>
        public static byte[] FirstFrame(ClientCore client, params object[] blocks)
        {
            byte[] steps = Join(client.Store.Catalog!.Archetypes.Select(_ => Var(1)));
            return Sized(
                128 + 1 + 16, 0, 0, Tagged(1, 2, 1, 0, 0, 16, 0.0, 0.0, 256.0, 256.0, 64.0, steps),
                Tagged(5, 0, 1, 0.0, 0.0, 0, 1), Join(blocks));
        }

        /// <summary>The enter record of a mover that stands at the realm's least corner.</summary>
        public static byte[] Enter(ClientCore client, string archetype, int id, params object[] values)
        {
            ArchetypeDef declared = client.Store.Catalog!.Archetype(archetype);
            return Join(id, declared.Index, declared.IsReferable ? Var(id + 1) : Join(), new byte[5], Join(values));
        }

        /// <summary>An update record with the change of one field, which is not smooth and not the only such.</summary>
        public static byte[] Change(ClientCore client, string archetype, int id, string field, params object[] change)
        {
            FieldDef[] fields = client.Store.Catalog!.Archetype(archetype).Fields
                .Where(it => it.Audience == Audience.All).ToArray();
            (long, int)[] marks = fields.Where(it => !it.IsSmooth).Select(it => (it.Name == field ? 1L : 0, 1))
                .ToArray();
            (long, int)[] head = { (id + 1, 7), (0, 2), (0, fields.Count(it => it.IsSmooth)), (1, 1) };
            return Join(Bits(head.Concat(marks).ToArray()), Join(change));
        }

        /// <summary>Receives messages that must be accepted.</summary>
        public static void Take(this ClientCore client, byte[] messages)
        {
            client.Receive(messages, 0);
            if (!client.HasSession) Check.That(false, $"{client.LastDisconnect}");
        }

        /// <summary>Sends a command, and gives the bytes of its values.</summary>
        public static string ValuesOf(this ClientCore client, CommandBuilder command)
        {
            const int HeaderBytes = 7;
            Check.That(client.TrySend(command, 0, out _));
            return client.Sent(0).Last().Substring(2 * HeaderBytes);
        }
    }
}
