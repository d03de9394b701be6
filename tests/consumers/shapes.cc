// What makes a sample profile hard to write: mangled names, nested inlining, virtual calls, a vectorized loop, and a
// line with more discriminators than fit in five bits.
namespace shapes {
struct Shape {
    virtual int area(int scale) const = 0;
};
struct Square : Shape {
    int area(int scale) const override { return scale * scale; }
};
struct Strip : Shape {
    int area(int scale) const override { return scale & 1 ? scale : 7; }
};

int cells[256];
volatile int sink;

template <typename T> inline T mix(T value) { return value ^ value >> 3; }

inline int sum(int count)
{
    int total = 0;
    for (int i = 0; i < count; i++)
        total += mix(cells[i]);
    return total;
}

#define TEST(n) if (bits >> (n) & 1) sink = (n);
#define FOUR(n) TEST(n) TEST(n + 1) TEST(n + 2) TEST(n + 3)

__attribute__((noinline)) void test_bits(unsigned bits)
{
    FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16) FOUR(20)
}

__attribute__((noinline)) int measure(const Shape *shape, int round)
{
    cells[round & 255] = shape->area(round);
    return sum(round & 255) + (round % 3 ? sum(round & 63) : 0);
}
}

int main()
{
    static const shapes::Square square;
    static const shapes::Strip strip;
    for (int round = 0; round < 2000; round++) {
        const shapes::Shape *shape = round % 4 ? static_cast<const shapes::Shape *>(&square) : &strip;
        shapes::test_bits(static_cast<unsigned>(shapes::measure(shape, round)));
    }
}
