using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class SendingTests
    {
        public static void CancellingAnUnsentRequestWithdrawsItAndLeavesNoGap()
        {
            ClientCore client = Opened();
            using var cancellation = new CancellationTokenSource();
            Task<RequestResult> first = client.SubscribeAsync(Sellers(client.Store), 1, cancellation.Token);
            _ = client.SubscribeAsync(Sellers(client.Store), 2);
            cancellation.Cancel();
            Check.That(
                first.IsCanceled && client.SubscribeAsync(Sellers(client.Store), 3, cancellation.Token).IsCanceled);
            Check.Same(new[] { Subscribe(1, 2) }, client.Sent(0));
        }

        public static void ASentRequestIsStillRetriedAfterItsWaitIsCancelled()
        {
            ClientCore client = Opened();
            using var cancellation = new CancellationTokenSource();
            Task<RequestResult> first = client.SubscribeAsync(Sellers(client.Store), 1, cancellation.Token);
            Task<RequestResult> second = client.SubscribeAsync(Sellers(client.Store), 2);
            client.Sent(0);
            cancellation.Cancel();
            client.Receive(Frame(Tagged(Refused, 1, 1, 1)), 0);
            Check.Same(new[] { Ack(102, 1000), Subscribe(1, 1), Subscribe(2, 2) }, client.Sent(1));
            client.Receive(Frame(Tagged(Answer, 1, 0), Tagged(Answer, 2, 0)), 1);
            Check.That(first.IsCanceled && second.Result.Outcome == RequestOutcome.Applied);
        }

        public static void WithNoSessionNothingIsQueued()
        {
            ClientCore client = Opened();
            client.Receive(Close(CloseReason.Stalled), 0);
            Check.That(!client.HasSession && !client.TrySend(Steer(client.Store), 0, out _));
            Check.Throws<InvalidOperationException>(
                "no session", () => client.SubscribeAsync(Sellers(client.Store), 1));
            Check.That(!client.TrySetFootprint(new Vec3[3]));
        }

        public static void QueuesRefuseMoreThanTheirLimits()
        {
            ClientCore client = Opened();
            CommandBuilder steer = Steer(client.Store);
            Check.Equal(1024, Enumerable.Range(0, 1100).Count(_ => client.TrySend(steer, 0, out long _)));
            client.Sent(0);
            client.Receive(Frame(Tagged(Owner, 1, 0)), 0);
            Check.That(client.TrySend(steer, 0, out long sequence) && sequence == 1025);

            SetDef sellers = Sellers(client.Store);
            for (int key = 1; key <= 1 << 20; key++) _ = client.SubscribeAsync(sellers, key);
            Check.Throws<InvalidOperationException>("1,048,576", () => client.SubscribeAsync(sellers, 1));
        }

        public static void ABadValueIsNamedAndLeavesTheBuilderAsItWas()
        {
            ClientCore client = Opened();
            var steer = new CommandBuilder(client.Store.Catalog!.Command("steer"));
            Check.Throws<ArgumentException>("steer.to takes a value of kind Vec2", () => steer.Int(1));
            Check.Throws<ArgumentException>("steer.to is not finite", () => steer.Vec2(new Vec2(5, double.NaN)));
            Check.Throws<ArgumentException>(
                "steer.note lacks a value", () => client.TrySend(steer.Vec2(new Vec2(1, 2)), 0, out _));
            Check.Throws<ArgumentException>(
                "steer.note has 9002 bytes of UTF-8, and its cap is 9000", () => steer.String(new string('é', 4501)));
            Check.Throws<ArgumentException>("", () => steer.String("\ud800"));
            Check.Throws<ArgumentException>(
                "at most 8192", () => client.TrySend(Steer(client.Store, new string('x', 8192)), 0, out _));
            Check.Throws<ArgumentException>("another catalog", () => client.TrySend(Steer(Opened().Store), 0, out _));
            client.TrySend(steer.String(""), 0, out _);
            Check.Throws<ArgumentException>("only 2 fields", () => steer.Bool(true));
            Check.Same(new[] { Hex(3, 1, 1, 101, 98, 192, 0, 1f, 2f, "") }, client.Sent(0));
        }

        public static void AnErrorQuotesOnlyTheStartOfALongName() =>
            Check.Throws<KeyNotFoundException>(
                $"\"{new string('x', 64)}…\"", () => Opened().Store.Catalog!.Command(new string('x', 1 << 20)));

        public static void EveryHalfPrecisionNumberAndTieIsEncodedExactly()
        {
            static double Half(int bits) =>
                bits < 1024 ? bits * Math.Pow(2, -24) : (1024 + bits % 1024) * Math.Pow(2, bits / 1024 - 25);
            ClientCore client = Opened();
            var trim = new CommandBuilder(client.Store.Catalog!.Command("trim"));
            for (int bits = 0; bits < 0x7bff; bits++)
            {
                double tie = (Half(bits) + Half(bits + 1)) / 2;
                client.TrySend(trim.Clear().Float(0).List(2).Float(-Half(bits)).Float(tie), 0, out long sequence);
                Check.Equal(Hex((ushort)(bits | 0x8000), (ushort)(bits + bits % 2)), client.Sent(0).Last()[^8..]);
                client.Receive(Frame(Tagged(Owner, Var(sequence), 0)), 0);
            }

            Check.Throws<ArgumentException>("out of range", () => trim.Clear().Float(0).List(1).Float(65520));
        }
    }
}
