/* Links plugin.c and tool.c directly. */
void plugin_work(int times);
void tool_start(void);
void tool_print(void);

int
main(void)
{
    tool_start();
    plugin_work(35);
    tool_print();
    return 0;
}
