using System;
using System.Collections.Generic;
using System.Linq;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class InputTests
    {
        public static void ASavedCatalogStillKnowsItsInputs()
        {
            Check.That(Catalog.TryLoad(OpenedWithInputs().Store.Catalog!.Save(), out Catalog? loaded));
            Check.Same(new[] { false, false, true, true }, loaded!.Commands.Select(command => command.IsInput));
            Check.That(loaded.HasInputs && !Opened().Store.Catalog!.HasInputs);
        }

        public static void EachPendingInputKeepsItsOwnValuesWhenTheBuilderIsUsedAgain()
        {
            ClientCore client = OpenedWithInputs();
            CommandBuilder cast = Cast(client, "ignis");
            client.TrySend(cast, 0, out _);
            client.TrySend(Walk(client.Store, x: 0.1, effort: 2.2), 0, out _);
            client.TrySend(cast.Clear().String("aqua").List(1).Int(9), 0, out _);
            PendingInput[] pending = client.PendingInputs.ToArray();
            Check.Same(
                new[] { (1L, "cast", false), (2L, "walk", false), (3L, "cast", false) },
                pending.Select(input => (input.Number, input.Info.Name, input.IsReplay)));
            Check.Equal(("ignis", "aqua"), (pending[0].Get<string>("word"), pending[2].Get<string>(0)));
            Check.Same(new byte[] { 4, 5 }, pending[0].Get<ReadOnlyMemory<byte>>("runes").ToArray());
            Check.Equal((0.1f, 2.0), (pending[1].Get<Vec2>("by").X, pending[1].Get<double>("effort")));
            Check.Throws<ArgumentException>("walk.effort is read as System.Double", () => pending[1].Get<int>(1));
        }

        public static void AnInputThatWasKeptTooLongDoesNotGiveAnothersValues()
        {
            ClientCore client = OpenedWithInputs();
            client.TrySend(Walk(client.Store, x: 1), 0, out _);
            PendingInput kept = client.PendingInputs[0];
            Check.Equal(1, kept.Get<Vec2>(0).X);
            client.Receive(Frame(Owning(1, 1)), 0);
            client.TrySend(Walk(client.Store, x: 2), 0, out _);
            Check.Equal(2, client.PendingInputs[0].Get<Vec2>(0).X);
            Check.Throws<InvalidOperationException>("Input 1 is no longer pending", () => kept.Get<Vec2>(0));
        }

        public static void ABadInputIsNamedAndUsesNeitherANumberNorATick()
        {
            ClientCore client = OpenedWithInputs();
            Check.Throws<ArgumentException>(
                "cast is 113 bytes, and an input takes at most 112",
                () => client.TrySend(Cast(client, new string('x', 109)), 0, out _));
            Check.Throws<ArgumentException>(
                "walk.by lacks a value", () => client.TrySend(Walk(client.Store).Clear(), 0, out _));
            Check.Throws<ArgumentException>("finite", () => client.TrySend(Walk(client.Store), double.NaN, out _));
            Check.Equal(1, client.InputsDue(0));
            Check.That(client.TrySend(Cast(client, new string('x', 108)), 0, out long number) && number == 1);
        }

        public static void InputsAreNeverSettledAndPassAFullQueueOfCommands()
        {
            ClientCore client = OpenedWithInputs();
            var settled = new List<CommandResult>();
            client.CommandSettled += settled.Add;
            while (client.TrySend(Steer(client.Store), 0, out _)) client.Sent(0);
            Check.That(client.TrySend(Walk(client.Store), 0, out long number) && number == 1);
            client.Close();
            Check.Equal((1024, 0), (settled.Count, client.PendingInputs.Length));
        }

        public static void TheClockMayBeBelowZero()
        {
            var client = new ClientCore();
            client.LinkOpened(-100);
            client.Receive(Join(Welcome(sections: SectionsWithInputs), Reset()), -100);
            client.Sent(-100);
            client.TrySend(Walk(client.Store), -100, out _);
            Check.Equal(Hex(8, 1, (ushort)(2 * 65_536 - 100_000)), client.Sent(-100).Single()[..8]);
            Check.Equal((0, 1), (client.InputsDue(-99.95), client.InputsDue(-99.85)));
        }

        private static CommandBuilder Cast(ClientCore client, string word) =>
            new CommandBuilder(client.Store.Catalog!.Command("cast")).String(word).List(2).Int(4).Int(5);
    }
}
