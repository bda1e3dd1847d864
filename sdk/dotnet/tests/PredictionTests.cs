using System;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class PredictionTests
    {
        public static void AStateMayHoldMoreThanAPosition()
        {
            ClientCore client = OpenedWithInputs();
            var prediction = new Prediction<(Vec3 At, float Fuel)>(
                owned => (owned.Position!.Value, owned.Get<float>("fuel")),
                (ship, input) => ship.Fuel > 0 ? (Walked(ship.At, input), ship.Fuel - 0.25f) : ship,
                ship => ship.At);
            for (int sent = 0; sent < 3; sent++) client.TrySend(Walk(client.Store), 0, out _);
            prediction.Update(client, 0);
            Check.Equal((2, 0), (prediction.State!.Value.At.X, prediction.State.Value.Fuel));
        }

        public static void AStateThatIsChangedInPlaceIsStillCorrected()
        {
            ClientCore client = OpenedWithInputs();
            var body = new Vec3[1];
            var prediction = new Prediction<int>(
                owned =>
                {
                    body[0] = owned.Position!.Value;
                    return 0;
                },
                (index, _) => index,
                index => body[index]);
            prediction.Update(client, 0);
            client.Receive(Frame(Owning(0, 2)), 0);
            prediction.Update(client, 0);
            Check.Equal((1, 0), (prediction.Corrections, prediction.DrawnPosition!.Value.X));
        }

        public static void EachPredictionHasItsOwnSnapDistance()
        {
            ClientCore client = OpenedWithInputs();
            (Prediction<Vec3> usual, Prediction<Vec3> strict) = (Walking(), Walking());
            strict.SnapDistance = 1;
            foreach (float x in new[] { 0, 2 })
            {
                client.Receive(Frame(Owning(0, x)), 0);
                usual.Update(client, 0);
                strict.Update(client, 0);
            }

            Check.Equal((0, 2), (usual.DrawnPosition!.Value.X, strict.DrawnPosition!.Value.X));
            Check.Throws<ArgumentException>("SnapDistance", () => strict.SnapDistance = -1);
            Check.Throws<ArgumentException>("SnapDistance", () => strict.SnapDistance = double.NaN);
        }

        public static void AnotherClientStartsItAfresh()
        {
            (ClientCore first, ClientCore second) = (OpenedWithInputs(), OpenedWithInputs());
            Prediction<Vec3> prediction = Walking();
            first.TrySend(Walk(first.Store, x: 1), 0, out _);
            second.TrySend(Walk(second.Store, x: 3), 0, out _);
            prediction.Update(first, 0);
            prediction.Update(second, 0);
            Check.Equal((3, 0), (prediction.State!.Value.X, prediction.Corrections));
        }

        public static void AStepMaySendACommandButNotDisturbTheInputs()
        {
            ClientCore client = OpenedWithInputs();
            Action? misdeed = null;
            var prediction = new Prediction<Vec3>(
                owned => owned.Position,
                (at, input) =>
                {
                    misdeed?.Invoke();
                    return Walked(at, input);
                },
                at => at);
            prediction.Update(client, 0);
            client.TrySend(Walk(client.Store), 0, out _);
            foreach ((string what, Action action) in new (string, Action)[]
            {
                ("send an input", () => client.TrySend(Walk(client.Store), 0, out _)),
                ("drive the client", () => client.Receive(Frame(Owning(1, 1)), 0)),
                ("update a prediction", () => prediction.Update(client, 0)),
            })
            {
                misdeed = action;
                Check.Throws<InvalidOperationException>(what, () => prediction.Update(client, 0));
                Check.That(prediction.State == null && prediction.DrawnPosition == null);
            }

            misdeed = () => Check.That(client.TrySend(Steer(client.Store), 0, out _));
            prediction.Update(client, 0);
            Check.Equal((1, 0), (prediction.State!.Value.X, prediction.Corrections));
        }

        private static Prediction<Vec3> Walking() => new Prediction<Vec3>(owned => owned.Position, Walked, at => at);
    }
}
