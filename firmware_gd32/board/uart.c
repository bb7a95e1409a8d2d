/* The two UARTs, each with a queue in either direction between its interrupt and the main loop. */
#include "../drivers/bus.h"
#include "../drivers/weather_head.h"
#include "board.h"

enum { QUEUE_SIZE = 512 };

/* One side only ever moves `in`, and the other `out`, so they need no lock. */
typedef struct {
    volatile uint8_t bytes[QUEUE_SIZE];
    volatile uint32_t in, out;
} queue_t;

typedef struct {
    queue_t received, to_send;
} uart_t;

static uart_t pi, rs485;

#define LISTENING (USART_CTL0_UEN | USART_CTL0_REN | USART_CTL0_TEN | USART_CTL0_RBNEIE)

static void put(queue_t *queue, const uint8_t *bytes, size_t count)
{
    if (count > QUEUE_SIZE - (queue->in - queue->out))
        return;
    for (size_t n = 0; n < count; n++)
        queue->bytes[(queue->in + n) % QUEUE_SIZE] = bytes[n];
    queue->in += count;
}

static bool get(queue_t *queue, uint8_t *byte)
{
    if (queue->in == queue->out)
        return false;
    *byte = queue->bytes[queue->out % QUEUE_SIZE];
    queue->out++;
    return true;
}

static void start(uint32_t usart, unsigned irq, uint32_t baud)
{
    USART_BAUD(usart) = (CORE_HZ + baud / 2) / baud;
    USART_CTL0(usart) = LISTENING;
    NVIC_ISER(irq) = BIT(irq % 32);
}

/* True when the last bit of the last byte has just left. */
static bool serve(uint32_t usart, uart_t *uart)
{
    uint32_t status = USART_STAT(usart), control = USART_CTL0(usart);
    uint8_t byte;
    /* An overrun interrupts too, until the data register is read. */
    if (status & (USART_STAT_RBNE | USART_STAT_ORERR)) {
        byte = (uint8_t)USART_DATA(usart);
        put(&uart->received, &byte, 1);
    }
    if (control & USART_CTL0_TBEIE && status & USART_STAT_TBE) {
        if (get(&uart->to_send, &byte))
            USART_DATA(usart) = byte;
        else
            USART_CTL0(usart) = LISTENING | USART_CTL0_TCIE;
    } else if (control & USART_CTL0_TCIE && status & USART_STAT_TC) {
        USART_CTL0(usart) = LISTENING;
        return true;
    }
    return false;
}

void uart_start(void)
{
    RCU_APB2EN |= RCU_APB2EN_USART0EN;
    RCU_APB1EN |= RCU_APB1EN_USART1EN;
    start(USART0, USART0_IRQ, BAUD);
    start(USART1, USART1_IRQ, HEAD_BAUD);
}

void on_pi_uart(void)
{
    serve(USART0, &pi);
}

void on_rs485_uart(void)
{
    if (serve(USART1, &rs485))
        gpio_write(PIN_RS485_DRIVE, false);
}

bool hal_receive(uint8_t *byte)
{
    return get(&pi.received, byte);
}

void hal_send(const uint8_t *bytes, size_t count)
{
    put(&pi.to_send, bytes, count);
    USART_CTL0(USART0) = LISTENING | USART_CTL0_TBEIE;
}

bool bus_rs485_receive(uint8_t *byte)
{
    return get(&rs485.received, byte);
}

void bus_rs485_send(const uint8_t *bytes, size_t count)
{
    gpio_write(PIN_RS485_DRIVE, true);
    put(&rs485.to_send, bytes, count);
    USART_CTL0(USART1) = LISTENING | USART_CTL0_TBEIE;
}
