using System;
using System.Collections.Generic;
using System.Linq;

namespace Kenning.Client.Tests
{
    internal static class Check
    {
        public static bool IsMono => Type.GetType("Mono.Runtime") != null;

        public static void That(bool holds, string otherwise = "a check does not hold")
        {
            if (!holds) throw new Exception(otherwise);
        }

        public static void Equal<T>(T expected, T actual) =>
            That(EqualityComparer<T>.Default.Equals(expected, actual), $"expected {expected}, got {actual}");

        public static void Near(double expected, double actual, double within = 1e-6) =>
            That(Math.Abs(expected - actual) <= within, $"expected {expected} within {within}, got {actual}");

        public static void Same<T>(IEnumerable<T> expected, IEnumerable<T> actual) =>
            That(
                expected.SequenceEqual(actual),
                $"expected [{string.Join(", ", expected)}], got [{string.Join(", ", actual)}]");

        public static void Contains(string part, string text) =>
            That(text.Contains(part), $"\"{text}\" lacks \"{part}\"");

        public static void Throws<T>(string part, Action action) where T : Exception
        {
            try
            {
                action();
            }
            catch (T thrown)
            {
                Contains(part, thrown.Message);
                return;
            }

            throw new Exception($"no {typeof(T).Name} was thrown");
        }
    }
}
