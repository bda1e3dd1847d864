using System.Collections.Generic;
using static Kenning.Client.Tests.Spelling;

namespace Kenning.Client.Tests
{
    /// <summary>The steps that look at inputs, and at a case's one prediction.</summary>
    internal sealed class Predicting
    {
        private readonly Prediction<Vec3> prediction;
        private readonly List<string> lines = new List<string>();

        public Predicting() =>
            prediction = new Prediction<Vec3>(owned => owned.Offset ?? owned.Position, Step, at => at);

        public static string Inputs(ClientCore client, double now) =>
            $"inputs due={client.InputsDue(now)} applied={client.Store.LastInput} "
            + $"pending={client.PendingInputs.Length}";

        public IEnumerable<string> Update(ClientCore client, double now)
        {
            lines.Clear();
            prediction.Update(client, now);
            string found = (prediction.State, prediction.DrawnPosition) is (Vec3 at, Vec3 drawn)
                ? Roughly(at.X, at.Y, at.Z, drawn.X, drawn.Y, drawn.Z)
                : " -";
            lines.Add($"predicted {prediction.Corrections}{found}");
            return lines;
        }

        private static double Number(PendingInput input, int field)
        {
            if (field >= input.Info.Fields.Count) return 0;
            string word = Value(input.Get<FieldValue>(field));
            bool isInteger = input.Info.Fields[field].Type.Kind <= FieldKind.VarSigned;
            return isInteger ? ParseDecimal(word) : ParseReals(word)[0];
        }

        private Vec3 Step(Vec3 at, PendingInput input)
        {
            lines.Add($"{(input.IsReplay ? "replay" : "step")} {input.Number}");
            return new Vec3(at.X + Number(input, 0), at.Y + Number(input, 1), at.Z + Number(input, 2));
        }
    }
}
