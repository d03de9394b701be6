// Functions whose names are hard to give. Each is called once.
#define KEPT __attribute__((noinline))

volatile int sink;

namespace shop {
struct cart {
    KEPT cart() { sink = 1; }
    KEPT void add(int) { sink = 2; }
    KEPT void add(const char *) { sink = 3; }
    KEPT void pay() { sink = 4; }
};

template <class T> KEPT void ship(T) { sink = 5; }
}

int main()
{
    shop::cart cart;
    cart.add(1);
    cart.add("one");
    cart.pay();
    shop::ship(1L);
}
