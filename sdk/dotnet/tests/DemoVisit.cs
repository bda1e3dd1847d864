using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Kenning.Client.Tests
{
    /// <summary>A visit to a running <c>kenning demo</c>. Run it with sdk/with-demo.</summary>
    internal sealed class DemoVisit : IDisposable
    {
        // What the demo's world is known to have.
        private const int HomeTown = 25, DoorsInATown = 5, FurnitureInARoom = 12, ListingsEach = 3;
        private const uint NotYours = 100, NoSuchTarget = 101;
        private const double Stride = 1.2;

        private readonly Relay? relay;
        private readonly Connection client;
        private readonly List<bool> welcomes = new List<bool>();
        private readonly Dictionary<long, CommandResult> settled = new Dictionary<long, CommandResult>();
        private bool hasCutTheLink;

        private DemoVisit(Uri address, Relay? relay)
        {
            this.relay = relay;
            client = new Connection(address, new ConnectionOptions { Timeline = true });
            client.Welcomed += welcomes.Add;
            client.CommandSettled += result => settled.Add(result.Sequence, result);
            client.Disconnected += end => Check.That(hasCutTheLink, end.Message);
        }

        private Store Store => client.Store;

        private OwnedEntity Player => Store.Owned[0];

        private uint OwnKey => Player.Get<uint>("seller");

        public static void Make(string scheme)
        {
            var relay = new Relay(int.Parse(Variable($"DEMO_{scheme.ToUpperInvariant()}_PORT")));
            using var visit = new DemoVisit(new Uri($"{scheme}://{relay.Address}"), relay);
            visit.ATownFillsAndIsWholeWhenItIsComplete();
            visit.MoversAreDrawnFromTheTimelineAndTheLinkIsMeasured();
            visit.ACommandIsAppliedOrRefusedWithTheApplicationsCode();
            visit.ASubscriptionIsAppliedOrRefusedWithTheApplicationsCode();
            visit.ADoorSwitchesTheRealm();
            visit.ALostLinkResumesTheSameSession();
            visit.AGameThatStopsPollingResumesTheSameSession();
        }

        public static void MakeWithDatagrams(Uri address)
        {
            using var visit = new DemoVisit(address, null);
            visit.ATownFillsAndIsWholeWhenItIsComplete();
            visit.Until(() => visit.client.UsesDatagrams);
            visit.MoversAreDrawnFromTheTimelineAndTheLinkIsMeasured();
            visit.ACommandIsAppliedOrRefusedWithTheApplicationsCode();
            visit.ASubscriptionIsAppliedOrRefusedWithTheApplicationsCode();
            Check.That(visit.client.UsesDatagrams, "the server has withdrawn datagrams");
            visit.ADoorSwitchesTheRealm();
        }

        public static string Variable(string name) =>
            Environment.GetEnvironmentVariable(name) ?? throw new Exception($"set {name}");

        public void Dispose()
        {
            hasCutTheLink = true;
            client.Dispose();
            relay?.Dispose();
        }

        private void ATownFillsAndIsWholeWhenItIsComplete()
        {
            // One poll may apply several frames, so only a handler sees each.
            var frames = new List<(bool IsComplete, int Buildings, int Doors)>();
            void Record(Store _) => frames.Add((
                IsComplete("towns", HomeTown),
                Members("Building", "town", HomeTown),
                Members("Door", "town", HomeTown)));
            client.FrameApplied += Record;
            Until(() => HasWholeViewOf("planet") && IsComplete("towns", HomeTown));
            client.FrameApplied -= Record;

            Check.That(frames.Any(frame => !frame.IsComplete && frame.Buildings > 0), "it was never partly held");
            Check.Equal((true, frames.Last().Buildings, DoorsInATown), frames.First(frame => frame.IsComplete));
        }

        private void MoversAreDrawnFromTheTimelineAndTheLinkIsMeasured()
        {
            var (moved, drawn) = (0, client.Timeline.Store);
            void Compare(Store store)
            {
                // Both stores draw the same path for as long as both hold its entity.
                foreach (Table table in store.Tables)
                {
                    if (table.Archetype.Position != PositionKind.Moving) continue;
                    Table newest = Store.Tables[table.Archetype.Index];
                    foreach (uint id in table.Updated)
                    {
                        if (newest.RowOf(id) < 0) continue;
                        Vec3 At(Table source) => source.DrawnPosition(source.RowOf(id), store.Tick - 0.5);
                        Check.Equal(At(newest), At(table));
                        moved++;
                    }
                }
            }

            client.Timeline.FrameApplied += Compare;
            Until(() => moved >= 20 && client.LinkQuality != null);
            client.Timeline.FrameApplied -= Compare;
            // Not at every moment: a datagram that overtook a frame comes due with that frame.
            Until(() => drawn.Tick < Store.Tick && drawn.Tick <= client.RenderTick);
            Check.That(client.RenderDelay > 1, "the render tick does not trail");
        }

        private void ACommandIsAppliedOrRefusedWithTheApplicationsCode()
        {
            double before = Player.Position!.Value.Y;
            Check.Equal(CommandOutcome.Applied, Send(Command("Step").Vec3(new Vec3(0, 1, 0))).Outcome);
            Check.Equal(Stride, Math.Round(Player.Position!.Value.Y - before, 3));
            CommandResult nowhere = Send(Command("Enter").Reference(default));
            Check.Equal((CommandOutcome.Refused, NoSuchTarget), (nowhere.Outcome, (uint)nowhere.Reason));
        }

        private void ASubscriptionIsAppliedOrRefusedWithTheApplicationsCode()
        {
            Check.Equal(RequestOutcome.Applied, SubscribeToListings(OwnKey).Outcome);
            Check.Equal((true, ListingsEach), (IsComplete("listings", OwnKey), Members("Listing", "seller", OwnKey)));
            RequestResult another = SubscribeToListings(OwnKey + 1);
            Check.Equal((RequestOutcome.Refused, NotYours), (another.Outcome, (uint)another.Code));
            Check.That(!IsComplete("listings", OwnKey + 1));
        }

        private void ADoorSwitchesTheRealm()
        {
            Check.Equal(CommandOutcome.Applied, Send(Enter("The Inn")).Outcome);
            Until(() => HasWholeViewOf("interior"));
            Check.Equal((FurnitureInARoom, 0), (Store.Table("Furniture").Count, Store.Table("Building").Count));
            Check.That(!IsComplete("towns", HomeTown));
        }

        private void ALostLinkResumesTheSameSession()
        {
            (Reference player, uint key) = (Player.Reference, OwnKey);
            hasCutTheLink = true;
            relay!.Cut();
            Until(() => client.LastDisconnect != null);
            Check.Equal((DisconnectCause.Lost, false), (client.LastDisconnect!.Cause, IsComplete("listings", key)));
            hasCutTheLink = false;

            Until(() => welcomes.Count > 1);
            Check.Same(new[] { false, true }, welcomes);
            Until(() => HasWholeViewOf("interior") && IsComplete("listings", key));
            Check.Equal((player, ListingsEach), (Player.Reference, Members("Listing", "seller", key)));
            Check.Equal(CommandOutcome.Applied, Send(Enter("The way out")).Outcome);
            Until(() => IsComplete("towns", HomeTown));
        }

        private void AGameThatStopsPollingResumesTheSameSession()
        {
            (Reference player, uint key) = (Player.Reference, OwnKey);
            hasCutTheLink = true;
            relay!.WaitForTheServerToHangUp();
            Check.Equal(CommandOutcome.Applied, Send(Command("Step").Vec3(new Vec3(0, 1, 0))).Outcome);
            Until(() => IsComplete("listings", key));
            Check.Same(new[] { false, true, true }, welcomes);
            Check.Equal(player, Player.Reference);
        }

        private void Until(Func<bool> condition)
        {
            for (client.Poll(); !condition(); client.Poll())
            {
                relay?.Answer();
                Thread.Sleep(2);
            }
        }

        private bool HasWholeViewOf(string realmKind) => Store.Complete && Store.Realm?.Kind == realmKind;

        private bool IsComplete(string set, long key) => Store.Groups.IsComplete(Store.Catalog!.Set(set), key);

        private int Members(string archetype, string keyField, uint key) =>
            Store.Table(archetype).Column<uint>(keyField).ToArray().Count(value => value == key);

        private CommandBuilder Command(string name) => new CommandBuilder(Store.Catalog!.Command(name));

        private CommandBuilder Enter(string door)
        {
            Table doors = Store.Table("Door");
            return Command("Enter").Reference(doors.ReferenceTo(doors.Column<string>("name").IndexOf(door)));
        }

        private CommandResult Send(CommandBuilder command)
        {
            Check.That(client.TrySend(command, out long sequence));
            Until(() => settled.ContainsKey(sequence));
            return settled[sequence];
        }

        private RequestResult SubscribeToListings(uint key)
        {
            Task<RequestResult> request = client.SubscribeAsync(Store.Catalog!.Set("listings"), key);
            Until(() => request.IsCompleted);
            return request.Result;
        }
    }
}
