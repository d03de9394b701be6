// An exception that passes a destructor on its way.
#define APART extern "C" __attribute__((noipa))

static volatile unsigned sink;

APART void probe()
{
    sink = sink + 1;
}

struct Guard {
    __attribute__((always_inline)) ~Guard()
    {
        probe();
    }
};

APART void thrower()
{
    throw 1;
}

APART void guarded()
{
    Guard guard;
    thrower();
}

int main()
{
    try {
        guarded();
    } catch (int) {
        probe();
    }
    probe();
}
